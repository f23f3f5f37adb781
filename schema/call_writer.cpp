#include "schema/call_writer.h"

#include <algorithm>

#include "schema/call_names.h"
#include "schema/call_run.h"

namespace gpuinject::schema {
namespace {

constexpr size_t kLongestRun = 128;
// Fewer calls are smaller as plain rows.
constexpr size_t kShortestRun = 3;

}  // namespace

CallWriter::CallWriter(Database& database)
    : plain_calls_(database, "raw_call", 4),
      insert_run_(database, "INSERT INTO raw_call_run VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)") {}

void CallWriter::add_site(SiteId id, ThreadId thread, std::string_view name) {
  Site site{.thread = thread, .polls = &polls_of_thread_[thread]};
  if (is_poll(name)) {
    site.packing = Packing::kPoll;
    site.run = site.polls;
  } else if (is_getter(name)) {
    site.packing = Packing::kGetter;
    site.run = &getters_of_site_[id];
  }
  sites_[id] = site;
}

bool CallWriter::continues(const Run& run, const Call& call, Packing packing) {
  if (run.site != call.site || run.calls.size() == kLongestRun * PackedCall::kBytes) return false;
  if (call.start_ns < run.end_ns || call.correlation_id < run.correlation_id) return false;
  if (packing == Packing::kPoll && call.start_ns > run.end_ns + kLongestPauseBetweenPollsNs) return false;
  return call.start_ns <= run.start_ns + PackedCall::kLargestStartOffset &&
         call.correlation_id <= run.correlation_id + PackedCall::kLargestCorrelationOffset;
}

void CallWriter::add(const Call& call, int64_t duration_ns) {
  const Site& site = sites_.at(call.site);
  const bool packable = site.packing != Packing::kNone && duration_ns != kUnknown &&
                        duration_ns <= PackedCall::kLargestDuration && call.correlation_id >= 0 &&
                        call.correlation_id < kLatestTime;
  if (!packable) {
    if (site.packing != Packing::kGetter) close(*site.polls);
    plain_calls_.add(call.site, call.start_ns, duration_ns, call.correlation_id);
    return;
  }
  Run& run = *site.run;
  if (!run.calls.empty() && !continues(run, call, site.packing)) close(run);
  if (run.calls.empty()) {
    run.site = call.site;
    run.start_ns = call.start_ns;
    run.correlation_id = call.correlation_id;
  }
  run.end_ns = call.end_ns;
  uint8_t bytes[PackedCall::kBytes];
  PackedCall{call.start_ns - run.start_ns, duration_ns, call.correlation_id - run.correlation_id}.store(
      bytes);
  run.calls.insert(run.calls.end(), std::begin(bytes), std::end(bytes));
}

void CallWriter::close(Run& run) {
  if (run.calls.empty()) return;
  const size_t count = run.calls.size() / PackedCall::kBytes;
  int64_t total_ns = 0;
  int64_t min_ns = PackedCall::kLargestDuration;
  int64_t max_ns = 0;
  for (size_t index = 0; index < count; ++index) {
    const PackedCall call = PackedCall::load(&run.calls[index * PackedCall::kBytes]);
    total_ns += call.duration_ns;
    min_ns = std::min(min_ns, call.duration_ns);
    max_ns = std::max(max_ns, call.duration_ns);
    if (count < kShortestRun) {
      plain_calls_.add(run.site, run.start_ns + call.start_offset_ns, call.duration_ns,
                       run.correlation_id + call.correlation_offset);
    }
  }
  if (count >= kShortestRun) {
    insert_run_.run(run.site, run.start_ns, run.end_ns - run.start_ns, run.correlation_id, count, total_ns,
                    min_ns, max_ns, std::span<const uint8_t>(run.calls));
  }
  run.calls.clear();
}

void CallWriter::flush() {
  for (auto& entry : polls_of_thread_) close(entry.second);
  for (auto& entry : getters_of_site_) close(entry.second);
  plain_calls_.flush();
}

void CallWriter::forget(const UnusedRows& unused) {
  if (unused.table == "raw_thread") unused.erase_keys_from(polls_of_thread_);
  if (unused.table != "raw_site") return;
  unused.erase_keys_from(sites_);
  unused.erase_keys_from(getters_of_site_);
}

}  // namespace gpuinject::schema
