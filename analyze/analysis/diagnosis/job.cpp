#include "analyze/analysis/diagnosis/job.h"

#include <set>
#include "analyze/base/parallel.h"

namespace gpuinject::analyze {

Job::Job(const Run& run) : run(run), owned_(run.steps().size()) {
  const Trace& trace = run.trace;
  parallel_for(owned_.size(),
               [&](size_t index) { owned_[index] = std::make_unique<ProcessAnalysis>(run, index); });
  std::vector<Time> work(owned_.size());
  std::vector<std::pair<Time, Index>> communication;
  for (const std::unique_ptr<ProcessAnalysis>& analysis : owned_) {
    analyses_.push_back(analysis.get());
    Time in_collectives = 0;
    analysis->for_each_operation([&](Index, const Operation& operation) {
      work[analysis->index] += operation.duration();
      in_collectives += trace.name_of(operation).communicates ? operation.duration() : 0;
    });
    if (in_collectives > 0) communication.emplace_back(in_collectives, analysis->index);
  }
  if (communication.size() >= 2)
    slowest_rank_ = std::min_element(communication.begin(), communication.end())->second;
  for (const ProcessAnalysis* analysis : analyses_) {
    const auto operations = static_cast<Time>(analysis->process.operations.size());
    negligible_.push_back(work[analysis->index] * kNegligibleWorkRatio < work[run.main_process()] &&
                          operations * 10 < std::ssize(trace.processes[run.main_process()].operations));
    if (!negligible_.back()) main_part_ = main_part_ | analysis->main_part;
  }
  find_restarts();
}

// Start-up that recurs is part of the run. Files of one process id are windows on one process.
void Job::find_restarts() {
  IntervalSet lives;
  IntervalSet unrecorded;
  std::set<int64_t> pids;
  for (const ProcessAnalysis* analysis : analyses_) {
    if (negligible_[analysis->index] || analysis->main_part.empty()) continue;
    lives = lives | IntervalSet(analysis->process.span);
    unrecorded = unrecorded | analysis->process.holes | analysis->process.lost_calls;
    pids.insert(analysis->process.info.pid);
  }
  if (lives.size() < 2 || pids.size() < lives.size() || !run.trace.filter.range.empty()) return;
  IntervalSet under_way;
  for (const Interval life : lives) under_way.extend((main_part_ & IntervalSet(life)).hull());
  const IntervalSet recorded = run.trace.window - unrecorded;
  restarts_ = (IntervalSet(under_way.hull()) - under_way) & recorded;
  main_part_ = recorded;
}

// Ranks joined by collectives move at the pace of one. Otherwise processes that run at the same time end with
// the last of them, and those that follow each other add up.
Time Job::saving(const std::vector<Time>& savings) const {
  if (slowest_rank_ != kNone) return savings[slowest_rank_];
  std::vector<const ProcessAnalysis*> working;
  for (const ProcessAnalysis* analysis : analyses_) {
    if (!negligible_[analysis->index]) working.push_back(analysis);
  }
  std::sort(working.begin(), working.end(), [](const ProcessAnalysis* left, const ProcessAnalysis* right) {
    return left->main_part.hull().start < right->main_part.hull().start;
  });
  Time total = 0;
  Time end = -kForever;
  Time new_end = -kForever;
  for (const ProcessAnalysis* analysis : working) {
    const Interval life = analysis->main_part.hull();
    if (life.start >= end) total += end - std::exchange(new_end, -kForever);
    end = std::max(end, life.end);
    new_end = std::max(new_end, life.end - savings[analysis->index]);
  }
  return total + end - new_end;
}

}  // namespace gpuinject::analyze
