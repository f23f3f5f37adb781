#include "inject/store/writer_thread.h"

#include <fmt/core.h>

#include "inject/store/last_words.h"
#include "inject/store/process_facts.h"
#include "inject/support/clock.h"
#include "inject/support/guest.h"
#include "inject/waits/wait_log.h"

namespace gpuinject::inject {
namespace {

constexpr int64_t kIdleWakeNs = 50 * kMillisecond;
constexpr int64_t kShortestCommitPeriodNs = 50 * kMillisecond;
constexpr int64_t kBusyCommitPeriodNs = 200 * kMillisecond;
constexpr int64_t kIdleCommitPeriodNs = 400 * kMillisecond;
constexpr int64_t kLongestFinalFlushNs = 3 * kSecond;
constexpr int64_t kLongestWaitForFileNs = 2 * kSecond;
// Room under the size cap for one more buffer and for the last commit.
constexpr int64_t kSizeCapMargin = 400'000;

struct DescriptorsTakenAway : std::runtime_error {
  DescriptorsTakenAway() : runtime_error("the program closed the trace's file descriptors") {}
};

}  // namespace

WriterThread::WriterThread(Tracer& tracer, const Cupti& cupti, CuptiBuffers& buffers, Ending& ending)
    : tracer_(tracer),
      cupti_(cupti),
      buffers_(buffers),
      ending_(ending),
      destination_(Destination::from_environment(tracer.settings)),
      process_(describe_this_process(cupti)) {}

void WriterThread::start() {
  Stage dormant = Stage::kDormant;
  if (!stage_.compare_exchange_strong(dormant, Stage::kCreating)) return;
  try {
    start_thread("gpuinject-write", [this] { run(); });
  } catch (const std::exception& error) {
    say(error.what());
    tracer_.queue.close();
    return ending_.report_closed();
  }
  tracer_.queue.attach_writer();
  const int64_t deadline_ns = steady_ns() + kLongestWaitForFileNs;
  while (stage_ == Stage::kCreating && steady_ns() < deadline_ns) pause_briefly();
}

void WriterThread::post_stacks(StackRecorder* stacks) {
  tracer_.queue.post([this, stacks](Recorder&) { stacks_ = stacks; });
}

void WriterThread::post_origins(OriginLog* origins) {
  tracer_.queue.post([this, origins](Recorder&) { origins_ = origins; });
}

void WriterThread::post_own_thread(uint32_t tid) {
  tracer_.queue.post([this, tid](Recorder&) { decoder_->ignore_thread(tid); });
}

void WriterThread::post_stored_until(int64_t unix_ns) {
  tracer_.queue.post([this, unix_ns](Recorder& recorder) {
    recorder.set_stored_until(unix_ns);
    reached_checkpoint_ = true;
  });
}

void WriterThread::post_finish() {
  tracer_.queue.post([this, request = ending_.withdrawals()](Recorder&) {
    all_delivered_ = request == ending_.withdrawals();
  });
}

void WriterThread::commit_now(int64_t patience_ns) {
  const auto done = std::make_shared<std::atomic<bool>>();
  tracer_.queue.post([this, done](Recorder&) {
    commit(false);
    *done = true;
  });
  const int64_t deadline_ns = steady_ns() + patience_ns;
  while (!*done && steady_ns() < deadline_ns) pause_briefly();
}

bool WriterThread::create_file() {
  try {
    file_ = std::make_unique<TraceFile>(destination_, process_, tracer_.origin_unix_ns);
    recorder_ =
        std::make_unique<Recorder>(file_->database(), process_, tracer_.origin_unix_ns, tracer_.settings);
    decoder_ = std::make_unique<Decoder>(cupti_, *recorder_);
    if (tracer_.settings.is_controllable())
      sweeper_.emplace(file_->database(), tracer_.settings.keep_last_ns.has_value());
    if (!file_->remark().empty()) say(file_->remark());
    return true;
  } catch (const std::exception& error) {
    say(fmt::format(
        "nothing is traced, because {} cannot be written: {}. Set GPUINJECT_OUTPUT to a file in a "
        "folder that you can write and that has room.",
        destination_.wanted.string(), error.what()));
    return false;
  }
}

void WriterThread::run() {
  const bool has_file = create_file();
  stage_ = Stage::kCreated;
  if (has_file) {
    try {
      write_until_the_end();
    } catch (const std::exception& error) {
      give_up(error);
    }
  }
  tracer_.queue.close();
  if (stacks_ != nullptr) stacks_->stop();
  decoder_.reset();
  recorder_.reset();
  file_.reset();

  ending_.report_closed();
}

void WriterThread::write_until_the_end() {
  for (;;) {
    const std::optional<RecordQueue::Item> item = tracer_.queue.take(kIdleWakeNs);
    ending_.report_progress();
    if (file_->state() == TraceFile::State::kTakenAway) throw DescriptorsTakenAway();
    if (item && item->task) item->task(*recorder_);
    if (item && !item->task) store(item->buffer);
    if (item && reached_size_cap()) return finish("size cap");
    if (all_delivered_ || flusher_is_stuck(!item)) {
      const int withdrawals = ending_.withdrawals();
      const char* reason = ending_.reason();
      finish(reason != nullptr ? reason : "not traced");
      if (reason != Ending::kExec || !wait_for_failed_exec(withdrawals)) return;
    }
    if (commit_is_due()) commit(false);
  }
}

bool WriterThread::wait_for_failed_exec(int withdrawals) {
  if (file_->state() != TraceFile::State::kInPlace) return false;
  ending_.report_finished();
  while (ending_.withdrawals() == withdrawals) pause_briefly();
  all_delivered_ = false;
  recorder_->process().complete = false;
  recorder_->process().ending.clear();
  file_->start_journal();
  file_->database().execute("BEGIN");
  commit(false);
  return true;
}

void WriterThread::store(const Buffer& buffer) {
  if (buffer.source == Buffer::Source::kNvtx) {
    decode_nvtx(buffer, *recorder_);
    has_nvtx_events_ = true;
  } else if (buffer.source == Buffer::Source::kWaits) {
    decode_waits(buffer, *recorder_);
  } else if (const auto gpu_span_ns = decoder_->decode(buffer)) {
    buffers_.observe_pace(buffer, *gpu_span_ns);
  }
  tracer_.queue.recycle(buffer);
}

bool WriterThread::flusher_is_stuck(bool idle) {
  if (!idle || ending_.reason() == nullptr) busy_steady_ns_ = steady_ns();
  if (steady_ns() - busy_steady_ns_ < kLongestFinalFlushNs) return false;
  recorder_->note(
      "flush_hung",
      "the last records are missing, because CUPTI did not hand them over at the end. Wait for the GPU "
      "before the program exits, and do not exit from inside a CUDA call.");
  recorder_->lose_from(0, "withheld", "CUPTI's last flush did not return");
  return true;
}

bool WriterThread::reached_size_cap() {
  const std::optional<int64_t>& cap = tracer_.settings.max_bytes;
  if (!cap || file_->size_bytes() + kSizeCapMargin < *cap) return false;
  recorder_->note("size_cap",
                  fmt::format("tracing has stopped, because the trace reached its cap of {} bytes. Raise "
                              "GPUINJECT_MAX_SIZE, or capture less.",
                              with_commas(*cap)));
  recorder_->lose_from(0, "size_cap", "the trace reached GPUINJECT_MAX_SIZE");
  return true;
}

bool WriterThread::commit_is_due() const {
  const int64_t age_ns = steady_ns() - committed_steady_ns_;
  const Totals& totals = recorder_->totals();
  const bool has_news = has_nvtx_events_ || totals.calls + totals.kernels + totals.copies != committed_rows_;
  if (!has_news) return age_ns >= kIdleCommitPeriodNs;
  return age_ns >= (reached_checkpoint_ ? kShortestCommitPeriodNs : kBusyCommitPeriodNs);
}

void WriterThread::commit(bool last) {
  if (stacks_ != nullptr) {
    const StackRecorder::Destination destination{
        recorder_->writer(), Recorder::kProcess, [this](uint32_t id) { return recorder_->widen(id); },
        [this](int64_t tid, std::string_view name) { recorder_->suggest_thread_name(tid, name); }};
    last ? stacks_->drain_all(destination) : stacks_->drain(destination);
    ending_.report_progress();
  }
  if (origins_ != nullptr) origins_->drain(*recorder_, last);
  recorder_->account_for(tracer_.queue.take_overflow());
  if (file_->state() == TraceFile::State::kDeleted) {
    recorder_->note("file_deleted",
                    fmt::format("{} was deleted while it was being written. It is written again if "
                                "the program exits in order.",
                                destination_.wanted.string()));
  }
  if (!last) drop_old_rows();
  recorder_->writer().catalog().forget_idle_streams();
  recorder_->commit();
  process_ = recorder_->process();
  committed_steady_ns_ = steady_ns();
  const Totals& totals = recorder_->totals();
  committed_rows_ = totals.calls + totals.kernels + totals.copies;
  has_nvtx_events_ = reached_checkpoint_ = false;
}

void WriterThread::drop_old_rows() {
  if (!sweeper_) return;
  recorder_->drop_old_records();
  sweeper_->sweep({.spare =
                       [this](schema::UnusedRows& unused) {
                         if (unused.table == "raw_thread") recorder_->spare_live_threads(unused);
                         if (stacks_ != nullptr) stacks_->spare_kept(unused);
                       },
                   .forget =
                       [this](const schema::UnusedRows& unused) {
                         recorder_->forget(unused);
                         decoder_->forget(unused);
                       }});
}

// A launch gives no kernel while a stream is being captured, and at the edge of a capture either can be
// missing.
void WriterThread::check_for_missing_kernels() {
  const Totals& totals = recorder_->totals();
  const int64_t missing = totals.launches - totals.kernels_outside_graphs;
  if (missing <= 0 || totals.captured_streams || tracer_.settings.limits_capture()) return;
  if (totals.kernels > 0)
    return recorder_->lose("no_kernel_record", missing, "launches whose kernel has no record");
  recorder_->writer().add(schema::Loss{Recorder::kProcess, "no_kernel_record", missing,
                                       "launches whose kernel has no record", 0,
                                       recorder_->process().end_ns});
  recorder_->note(
      "no_kernel_records",
      fmt::format("the program launched kernels and CUPTI reported none, as it does where it is older "
                  "than the GPU. Point GPUINJECT_CUPTI at one that is newer than {}.",
                  cupti_.path));
}

void WriterThread::finish(const std::string& ending) {
  decoder_->account_for_unfinished_work();
  recorder_->account_for(tracer_.queue.take_overflow());
  schema::Process& process = recorder_->process();
  process.ending = ending;
  if (const int status = ending_.exit_status(); status != 0)
    recorder_->writer().add(schema::Fact{Recorder::kProcess, "exit", "status", std::to_string(status)});
  process.complete = recorder_->can_be_complete();
  if (process.complete && !recorder_->has_dropped_records()) check_for_missing_kernels();
  commit(true);
  const std::string contents = describe_contents(file_->database(), recorder_->totals(), process.complete);
  file_->database().execute("COMMIT");
  bool single_file = true;
  if (file_->state() == TraceFile::State::kDeleted) {
    file_->restore([this] { ending_.report_progress(); });
  } else {
    single_file = file_->fold_journal();
  }
  if (tracer_.settings.quiet) return;
  say(fmt::format("wrote {}: {}{}{}", file_->path().string(), contents,
                  recorder_->has_dropped_old_records() ? "; the older of these were dropped, as asked" : "",
                  single_file ? "" : "; keep its -wal file beside it"));
}

void WriterThread::give_up(const std::exception& error) {
  const std::string message = fmt::format(
      "tracing has stopped, because {} cannot be written: {}. It holds what was stored until now. Make "
      "room, or set GPUINJECT_OUTPUT to a file on another disk.",
      file_->path().string(), error.what());
  if (file_->state() == TraceFile::State::kTakenAway) {
    say(fmt::format(
        "tracing has stopped, because the program closed the descriptors of {}. It holds what was "
        "stored until now.",
        file_->path().string()));
    // Closing them again would close the program's files.
    [[maybe_unused]] static const void* volatile abandoned[] = {recorder_.release(), file_.release()};
    return;
  }
  say(message);
  tracer_.queue.close();
  decoder_.reset();
  recorder_.reset();
  record_failure(*file_, process_, message, unix_ns() - tracer_.origin_unix_ns);
}

}  // namespace gpuinject::inject
