#include "analyze/analysis/diagnosis/faster_work.h"

#include "analyze/base/units.h"

namespace gpuinject::analyze {

void FasterWork::add(Index operation, double factor) {
  const Operation& work = analysis_.process.operations[operation];
  fix.edit_operation(operation, Edits::kRewritten | (factor == 0 ? Edits::kRemoved : 0));
  fix.scale_operation(operation, factor);
  operations_.add(work.interval());
  places_.add_operation(analysis_.process, work, work.duration());
  by_name_[work.name] = {by_name_[work.name].first + work.duration(), operation};
  by_origin_[work.origin].add(analysis_.facts.of(work), work, std::exchange(last_, &work));
}

void FasterWork::remove_calls(Index first, Index last) {
  const Process& process = analysis_.process;
  if (first == kNone || last == kNone) return;
  for (Index call = first; call <= last; ++call) {
    if (process.thread_of(process.calls[call]) != process.thread_of(process.calls[first])) continue;
    fix.edit_call(call, Edits::kNoCall | Edits::kNoWait | (call > first ? Edits::kNoGapBefore : 0));
  }
}

const Operation& FasterWork::example() const {
  const auto longest =
      std::ranges::max_element(by_name_, {}, [](const auto& entry) { return entry.second.first; });
  return analysis_.process.operations[longest->second.second];
}

std::string FasterWork::time_taken() const { return analysis_.time_per_step(total()); }

std::string FasterWork::time_and_rate() const {
  OperatorSums sums;
  for (const auto& [origin, tally] : by_origin_) sums += tally.sums(analysis_.trace.origin(origin), {});
  const std::optional<double> rate = sums.flops_per_second();
  return time_taken() + (rate ? " at " + format_flops(*rate) : "");
}

Candidate FasterWork::candidate(Finding finding, std::initializer_list<std::string_view> topics) {
  operations_.describe(finding, analysis_);
  finding.places = places_.places();
  // A gradient is fixed where its forward pass is written.
  std::stable_partition(finding.places.begin(), finding.places.end(), [&](const Place& place) {
    return (analysis_.facts.of_stack(place.stack) & kInBackward) == 0;
  });
  if (finding.advice.empty()) finding.advice = analysis_.advice(topics, finding.places);
  if (!finding.verdict) finding.verdict = Verdict::kGpuBound;
  return {std::move(finding), std::move(fix)};
}

}  // namespace gpuinject::analyze
