// Arrays come back from the GPU, and go up again before the host can have done anything with them.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// The large copies across the bus between one kernel and the next.
struct Exchange {
  std::vector<Index> downloads;
  std::vector<Index> uploads;
};

// Returns the bytes that came down and went up again.
int64_t remove_exchange(const ProcessAnalysis& analysis, const Exchange& exchange, const IntervalSet& staging,
                        FasterWork& work) {
  const BigVector<Operation>& operations = analysis.process.operations;
  std::multimap<int64_t, Index> by_size;
  for (const Index download : exchange.downloads) by_size.emplace(operations[download].bytes, download);
  std::vector<Index> needless;
  int64_t bytes = 0;
  for (const Index upload : exchange.uploads) {
    const auto download = by_size.find(operations[upload].bytes);
    if (download == by_size.end()) continue;
    needless.insert(needless.end(), {download->second, upload});
    bytes += download->first;
    by_size.erase(download);
  }
  if (needless.empty()) return 0;
  const auto [first, last] = std::ranges::minmax(needless);
  const Interval time{operations[first].start, analysis.process.calls[operations[last].call].end};
  const HostActivity& calls = analysis.timeline.submitting;
  const Time host_work = time.length() - calls.launching.overlap(time) - calls.waiting.overlap(time) -
                         calls.other_calls.overlap(time) - staging.overlap(time);
  if (share_of(host_work, time.length()) > kMostHostWorkInExchange) return 0;
  for (const Index copy : needless) {
    work.add(copy, 0);
    work.remove_calls(operations[copy].call, operations[copy].call);
  }
  // With nothing else to move, the allocations and waits around the copies go too.
  if (needless.size() == exchange.downloads.size() + exchange.uploads.size())
    work.remove_calls(operations[first].call, operations[last].call);
  return bytes;
}

std::optional<Candidate> find_needless_transfers(const ProcessAnalysis& analysis) {
  FasterWork work(analysis);
  // CuPy first copies an array into pinned memory, outside CUDA.
  IntervalSet staging;
  analysis.for_each_span([&](const HostSpan& span) {
    if ((span.activities & kStagesCopy) != 0) staging.extend(span.time);
  });
  Exchange exchange;
  int64_t count = 0;
  int64_t bytes = 0;
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    if (operation.crosses_bus() && operation.bytes > kSmallCopyBytes && operation.call != kNone) {
      // A program that streams different data through the GPU with care makes downloads that do not block.
      if (operation.copies_to_host() && analysis.timeline.waits.find(operation.call) != nullptr)
        exchange.downloads.push_back(index);
      if (operation.copies_from_host() && !exchange.downloads.empty()) exchange.uploads.push_back(index);
    } else if (!is_transfer(operation.kind) && !exchange.downloads.empty()) {
      const int64_t moved = remove_exchange(analysis, std::exchange(exchange, {}), staging, work);
      bytes += moved;
      count += moved > 0 ? 1 : 0;
    }
  });
  if (count < static_cast<int64_t>(kFewestRepetitions)) return {};

  Candidate candidate = work.candidate(
      {.title = fmt::format("Arrays go to the host and straight back {}{}", counted(count, "time"),
                            analysis.per_step(count)),
       .evidence = fmt::format("{} each way in {}, with next to no host work between",
                               format_bytes(share_of(bytes, count)), format_duration(work.total() / count)),
       .assumption = "what goes up is what came down; if it is new data, pin the buffers and overlap the "
                     "copies instead",
       .verdict = Verdict::kTransferBound,
       .reason = "arrays go to the host and straight back around its kernels"},
      {"needless_transfers"});
  candidate.finding.count = count;
  return candidate;
}

}  // namespace

Cause needless_transfers_cause() {
  return {.name = "needless_transfers",
          .in_process = find_needless_transfers,
          .preference = kFixOfAlgorithm,
          .checks = "copies"};
}

}  // namespace gpuinject::analyze
