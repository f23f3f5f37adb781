// Arrays come back from the GPU, and go up again before the host can have done anything with them.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// The large copies across the bus between one kernel and the next.
struct Exchange {
  std::vector<Index> downloads;
  std::vector<Index> uploads;
};

// A program that streams different data through the GPU with care makes copies that do not block.
bool is_blocking_array_copy(const ProcessAnalysis& analysis, const Operation& copy) {
  return copy.crosses_bus() && copy.bytes > kSmallCopyBytes && copy.call != kNone &&
         (copy.is_pageable_copy() || analysis.timeline.waits.find(copy.call) != nullptr);
}

// Returns the bytes that came down and went up again.
int64_t remove_exchange(const ProcessAnalysis& analysis, const Exchange& exchange, FasterWork& work) {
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
  if (share_of(outside_cuda(analysis.timeline, IntervalSet(time)).length(), time.length()) > kMostHostWorkInExchange)
    return 0;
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
  Exchange exchange;
  int64_t count = 0;
  int64_t bytes = 0;
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    if (is_blocking_array_copy(analysis, operation)) {
      if (operation.copies_to_host()) exchange.downloads.push_back(index);
      if (operation.copies_from_host() && !exchange.downloads.empty()) exchange.uploads.push_back(index);
    } else if (!is_transfer(operation.kind) && !exchange.downloads.empty()) {
      const int64_t moved = remove_exchange(analysis, std::exchange(exchange, {}), work);
      bytes += moved;
      count += moved > 0 ? 1 : 0;
    }
  });
  if (count < static_cast<int64_t>(kFewestRepetitions)) return {};

  Candidate candidate = work.candidate(
      {.title = fmt::format("Arrays go to the host and straight back {}{}", counted(count, "time"), analysis.per_step(count)),
       .evidence = fmt::format("{} each way in {}, with next to no host work between",
                               format_bytes(share_of(bytes, count)), format_duration(work.total() / count)),
       .assumption = "what goes up is what came down; if it is new data, pin the buffers and overlap the copies instead",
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
