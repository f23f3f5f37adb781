#include "analyze/sources/torch/records.h"

#include <utility>

#include "analyze/sources/note_codes.h"

namespace gpuinject::analyze::torch {
namespace {

using schema::kUnknown;

constexpr size_t kMostNames = 65'536;
constexpr size_t kLongestName = 256;

// These two follow the order of their enums, from 1.
constexpr std::string_view kDirections[] = {"htod", "dtoh", "htoa", "atoh", "atoa",
                                            "atod", "dtoa", "dtod", "htoh", "ptop"};
constexpr std::string_view kMemoryKinds[] = {"pageable", "pinned",       "device",       "array",
                                             "managed",  "devicestatic", "managedstatic"};

template <class Enum>
Enum enum_named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), folded(name));
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin() + 1);
}

// The text after `opening` and before `closing`, to the end if that is missing.
std::string_view between(std::string_view text, char opening, char closing) {
  const size_t start = text.find(opening);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + 1);
  return text.substr(0, text.find(closing));
}

schema::MemoryKind memory_kind_named(std::string_view name) {
  return enum_named<schema::MemoryKind>(kMemoryKinds, name);
}

// The name is like "Memcpy HtoD (Pageable -> Device)", or with an older ROCm "CopyHostToDevice".
schema::CopyDirection direction_in(std::string_view name) {
  using enum schema::CopyDirection;
  if (name == "CopyHostToDevice") return kHtoD;
  if (name == "CopyDeviceToHost") return kDtoH;
  if (name == "CopyDeviceToDevice") return kDtoD;
  return enum_named<schema::CopyDirection>(kDirections, between(name, ' ', ' '));
}

schema::SyncKind sync_kind_named(std::string_view name) {
  constexpr std::string_view kKinds[] = {"eventsync", "streamwaitevent", "streamsync", "contextsync"};
  return enum_named<schema::SyncKind>(kKinds, name);
}

// Many waits can name one recording of an event, and each recording is stored once.
schema::Statement event_record_inserter(schema::Database& database) {
  database.execute(
      "CREATE TEMP TABLE event_record (process_id, correlation_id, device, context, stream, event, "
      "PRIMARY KEY (process_id, correlation_id)) WITHOUT ROWID");
  return {database, "INSERT OR IGNORE INTO event_record VALUES (?, ?, ?, ?, ?, ?)"};
}

int64_t device_of(const Event& event) {
  return std::max<int64_t>(id_or_unknown(event.device != kUnknown ? event.device : event.pid), 0);
}

int64_t stream_number(const Event& event) {
  return id_or_unknown(event.stream != kUnknown ? event.stream : event.tid);
}

}  // namespace

RecordWriter::RecordWriter(schema::Database& database, schema::Writer& writer, FileProcesses& processes,
                           ImportClock& clock)
    : database_(database),
      writer_(writer),
      processes_(processes),
      clock_(clock),
      streams_(writer.catalog()),
      stacks_(database, writer),
      origins_(database, writer),
      remember_event_record_(event_record_inserter(database)) {}

RecordWriter::Times RecordWriter::times_of(const Event& event) {
  // CUPTI gives what it could not time a start and an end of 0.
  if (event.ts_ns == 0 && event.duration_ns == 0) return {};
  Times times{.start_ns = clock_.record_time(event.ts_ns)};
  if (times.start_ns != kUnknown && schema::is_time(event.duration_ns))
    times.end_ns = times.start_ns + event.duration_ns;
  return times;
}

schema::ThreadId RecordWriter::thread_of(const Event& event) {
  const schema::ThreadId thread =
      writer_.catalog().thread(process_->id, event.tid == kUnknown ? 0 : event.tid);
  threads_.try_emplace({event.rank_label, event.pid, event.tid}, thread);
  return thread;
}

schema::StreamId RecordWriter::stream_of(const Event& event, int64_t stream) {
  process_->devices.insert(device_of(event));
  return streams_.stream(process_->id, device_of(event), id_or_unknown(event.context), stream);
}

// A wrong duration must not lengthen the process's life, so only that of the last work counts.
schema::GpuWork RecordWriter::work_of(const Event& event) {
  const Times times = times_of(event);
  process_->cover(times.start_ns, times.start_ns);
  process_->last_work = std::max(process_->last_work, {times.start_ns, times.end_ns});
  schema::GpuWork work{stream_of(event, std::max<int64_t>(stream_number(event), 0)), times.start_ns,
                       times.end_ns, event.correlation};
  set_graph(work, event.graph, event.graph_node);
  return work;
}

void RecordWriter::add_call(const Event& event) {
  const Times times = times_of(event);
  const schema::SiteId site = writer_.site(
      thread_of(event), event.name.empty() ? "unknown call" : std::string_view(event.name), kUnknown);
  const schema::Call call{site, times.start_ns, times.end_ns, event.correlation};
  process_->cover(call.start_ns, call.end_ns);
  process_->note(call);
  writer_.add(call);
}

schema::ConfigId RecordWriter::config_of(const Event& event) {
  const schema::LaunchConfig config{.name = writer_.catalog().kernel_name(
                                        event.name.empty() ? "unknown kernel" : std::string_view(event.name)),
                                    .grid_x = event.grid[0],
                                    .grid_y = event.grid[1],
                                    .grid_z = event.grid[2],
                                    .block_x = event.block[0],
                                    .block_y = event.block[1],
                                    .block_z = event.block[2],
                                    .registers = event.registers,
                                    // The file has only the sum of the two.
                                    .static_shared_bytes = event.shared_bytes,
                                    .dynamic_shared_bytes = event.shared_bytes == kUnknown ? kUnknown : 0};
  return writer_.catalog().config(config);
}

void RecordWriter::add_kernel(const Event& event) {
  const schema::Kernel kernel{work_of(event), config_of(event)};
  process_->note(kernel);
  writer_.add(kernel);
  origins_.add_kernel(process_->id, event);
}

void RecordWriter::add_copy(const Event& event) {
  writer_.add(schema::Memcpy{.work = work_of(event),
                             .bytes = event.bytes,
                             .direction = direction_in(event.name),
                             .src_kind = memory_kind_named(between(event.name, '(', '>')),
                             .dst_kind = memory_kind_named(between(event.name, '>', ')')),
                             .src_device = id_or_unknown(event.from_device),
                             .dst_device = id_or_unknown(event.to_device)});
}

// The correlation id of the call that recorded an event serves as the id of that recording.
void RecordWriter::add_sync(const Event& event) {
  const Times times = times_of(event);
  process_->cover(times.start_ns, times.end_ns);
  const schema::SyncKind kind = sync_kind_named(event.name);
  const bool on_stream = kind != schema::SyncKind::kEvent && kind != schema::SyncKind::kContext;
  const int64_t recording = positive_or_unknown(id_or_unknown(event.event_correlation));
  writer_.add(schema::Sync{stream_of(event, on_stream ? stream_number(event) : kUnknown), times.start_ns,
                           times.end_ns, event.correlation, kind, id_or_unknown(event.event), recording});
  if (recording == kUnknown || id_or_unknown(event.event_stream) == kUnknown) return;
  remember_event_record_.run(process_->id, recording, device_of(event), id_or_unknown(event.context),
                             event.event_stream, id_or_unknown(event.event));
}

void RecordWriter::add_range(const Event& event) {
  const Times times = times_of(event);
  process_->cover(times.start_ns, times.end_ns);
  const schema::ThreadId thread = thread_of(event);
  // Before user_annotation existed, the profiler's steps were operators too.
  const bool is_operator = event.category == Category::kOperator && !event.name.starts_with("ProfilerStep#");
  writer_.add(schema::Range{.thread = thread,
                            .kind = is_operator ? schema::RangeKind::kOperator : schema::RangeKind::kPushPop,
                            .name = event.name,
                            .start_ns = times.start_ns,
                            .end_ns = times.end_ns});
  stacks_.add_operator(thread, times.start_ns, times.end_ns, event.call_stack);
  if (is_operator) origins_.add_span(thread, times.start_ns, times.end_ns, event);
}

void RecordWriter::remember_name(const Event& event) {
  const std::string what = folded(event.name);
  if ((what != "processname" && what != "threadname") || names_.size() >= kMostNames) return;
  names_[{event.rank_label, event.pid, what == "threadname" ? event.tid : kUnknown}] =
      event.given_name.substr(0, kLongestName);
}

void RecordWriter::add(const Event& event) {
  if (event.category == Category::kMetadata) return remember_name(event);
  if (event.category == Category::kOther) return;
  process_ = &processes_.of(event);
  switch (event.category) {
    case Category::kCall:
      return add_call(event);
    case Category::kKernel:
      return add_kernel(event);
    case Category::kMemcpy:
      return add_copy(event);
    case Category::kMemset:
      return writer_.add(
          schema::Memset{work_of(event), event.bytes, memory_kind_named(between(event.name, '(', ')'))});
    case Category::kSync:
      return add_sync(event);
    case Category::kEventRecord:
      if (event.correlation <= 0) return;
      return remember_event_record_.run(process_->id, event.correlation, device_of(event),
                                        id_or_unknown(event.context), stream_number(event),
                                        id_or_unknown(event.event));
    case Category::kOperator:
    case Category::kAnnotation:
      return add_range(event);
    case Category::kPythonFunction: {
      const Times times = times_of(event);
      origins_.add_span(thread_of(event), times.start_ns, times.end_ns, event);
      return stacks_.add_function(thread_of(event), times.start_ns, times.end_ns, event.name);
    }
    case Category::kOverhead: {
      const Times times = times_of(event);
      return writer_.add(schema::Overhead{thread_of(event), times.start_ns, times.end_ns, event.correlation,
                                          overhead_kind_named(event.name), event.name});
    }
    case Category::kCounterRange:
      return counted_kernels_.push_back({{.stream = stream_of(event, 0)}, config_of(event)});
    default:
      return;
  }
}

void RecordWriter::store_names() {
  for (FileProcess& process : processes_.all())
    process.record.command = names_[{process.rank_label, process.record.pid, kUnknown}];
  for (const auto& [key, thread] : threads_) {
    if (const auto name = names_.find(key); name != names_.end())
      writer_.catalog().name_thread(thread, name->second);
  }
}

// A wait gives only the number of the stream that it waits for, which may be in another context.
void RecordWriter::store_event_records() {
  schema::Statement records(database_, R"(
    SELECT e.correlation_id, e.device, e.context, e.stream, e.event, only.id, e.process_id
    FROM event_record e
    LEFT JOIN (SELECT c.process_id, s.stream, min(s.id) AS id
               FROM raw_stream s JOIN raw_context c ON c.id = s.context_id
               GROUP BY 1, 2 HAVING count(*) = 1) AS only
      ON only.process_id = e.process_id AND only.stream = e.stream)");
  while (records.step()) {
    const schema::StreamId stream =
        records.integer(5) != kUnknown
            ? schema::StreamId{records.integer(5)}
            : streams_.stream(schema::ProcessId{records.integer(6)}, records.integer(1), records.integer(2),
                              records.integer(3));
    writer_.add(schema::EventRecord{stream, records.integer(0), records.integer(4), records.integer(0)});
  }
}

// The range profiler measures each kernel, or else all together. Its events are in the order of the launches,
// and their times are only equal shares of the session.
void RecordWriter::store_counted_kernels() {
  if (counted_kernels_.empty()) return;
  std::vector<int64_t> launches;
  for (schema::Statement launch(database_,
                                "SELECT correlation_id FROM api_calls WHERE name GLOB '*Launch*Kernel*' "
                                "GROUP BY correlation_id ORDER BY min(start_ns)");
       launch.step();)
    launches.push_back(launch.integer(0));
  const bool are_kernels = launches.size() == counted_kernels_.size() && processes_.all().size() == 1 &&
                           process_->last_kernel_ns == kUnknown;
  for (size_t index = 0; are_kernels && index < launches.size(); ++index) {
    counted_kernels_[index].work.correlation_id = launches[index];
    writer_.add(counted_kernels_[index]);
  }
  if (process_->last_kernel_ns == kUnknown) {
    writer_.add(
        schema::Loss{.process = process_->id, .kind = "no_timeline", .start_ns = process_->record.start_ns});
  }
  writer_.add(schema::Note{
      .process = process_->id,
      .code = kNoKernelsNote,
      .message =
          "The profiler measured counters, so kernels appear only as cuda_profiler_range events, which "
          "have no true times. For a timeline, profile without profiler_metrics."});
}

void RecordWriter::finish() {
  for (FileProcess& process : processes_.all())
    process.cover(process.last_work.first, process.last_work.second);
  store_names();
  store_event_records();
  writer_.commit();
  store_counted_kernels();
  stacks_.store();
  writer_.commit();
  origins_.store();
}

}  // namespace gpuinject::analyze::torch
