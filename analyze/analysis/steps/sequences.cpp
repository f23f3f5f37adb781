#include "analyze/analysis/steps/sequences.h"

#include <set>

#include "schema/intern_cache.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kLongestSequence = 5;
constexpr int64_t kFewestOccurrences = 3;
constexpr size_t kMostSequences = 20;
// Fusing saves a launch and a pass over memory, which matters only beside kernels about this short.
constexpr Time kLongestFusible = 50 * kMicrosecond;

using Key = std::array<int64_t, kLongestSequence>;

struct Tally {
  KernelSequence sequence;
  Index last_used = 0;  // so that a run of one kernel is not counted at every offset
};

// Counts the sequences that end with the last of `recent`.
void count_endings(const Process& process, const std::vector<Index>& recent,
                   schema::IntegersMap<kLongestSequence, Tally>& tallies) {
  Key key;
  key.fill(-1);
  Time gpu_time = 0;
  Time launch_time = 0;
  for (size_t length = 1; length <= recent.size(); ++length) {
    const Index first = recent[recent.size() - length];
    const Operation& kernel = process.operations[first];
    key[length - 1] = kernel.name;
    gpu_time += kernel.duration();
    if (length > 1) {
      Tally& tally = tallies[key];
      if (tally.sequence.count == 0 || first > tally.last_used) {
        tally = {{{},
                  tally.sequence.count + 1,
                  tally.sequence.gpu_time + gpu_time,
                  tally.sequence.launch_time + launch_time},
                 recent.back()};
      }
    }
    if (kernel.call != kNone && !kernel.in_graph) launch_time += process.calls[kernel.call].duration();
  }
}

std::vector<KernelSequence> count_sequences(const Trace& trace, const Process& process, Interval time) {
  schema::IntegersMap<kLongestSequence, Tally> tallies;
  std::vector<std::vector<Index>> recent(process.streams.size());
  const Index last = process.first_operation_issued_from(time.end);
  for (Index index = process.first_operation_issued_from(time.start); index < last; ++index) {
    const Operation& kernel = process.operations[index];
    std::vector<Index>& run = recent[kernel.stream];
    if (!kernel.is_kernel() || !kernel.selected || kernel.duration() > kLongestFusible ||
        trace.name_of(kernel).communicates) {
      run.clear();
      continue;
    }
    if (run.size() == kLongestSequence) run.erase(run.begin());
    run.push_back(index);
    count_endings(process, run, tallies);
  }
  std::vector<KernelSequence> sequences;
  for (auto& [key, tally] : tallies) {
    if (tally.sequence.count < kFewestOccurrences) continue;
    std::copy_if(key.rbegin(), key.rend(), std::back_inserter(tally.sequence.names),
                 [](int64_t name) { return name >= 0; });
    sequences.push_back(std::move(tally.sequence));
  }
  return sequences;
}

}  // namespace

std::vector<KernelSequence> frequent_sequences(const Trace& trace, const Process& process, Interval time) {
  std::vector<KernelSequence> sequences = count_sequences(trace, process, time);
  const auto launches_saved = [](const KernelSequence& sequence) {
    return sequence.count * static_cast<int64_t>(sequence.names.size() - 1);
  };
  std::sort(sequences.begin(), sequences.end(), [&](const KernelSequence& left, const KernelSequence& right) {
    return launches_saved(left) != launches_saved(right) ? launches_saved(left) > launches_saved(right)
                                                         : left.names < right.names;
  });
  std::vector<KernelSequence> chosen;
  std::set<std::pair<Index, Index>> taken;
  for (KernelSequence& sequence : sequences) {
    const auto shared =
        std::adjacent_find(sequence.names.begin(), sequence.names.end(), [&](Index left, Index right) {
          return taken.contains({left, right});
        });
    if (shared != sequence.names.end() || chosen.size() == kMostSequences) continue;
    for (size_t index = 1; index < sequence.names.size(); ++index)
      taken.emplace(sequence.names[index - 1], sequence.names[index]);
    chosen.push_back(std::move(sequence));
  }
  return chosen;
}

}  // namespace gpuinject::analyze
