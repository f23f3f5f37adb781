#include "analyze/diagnosis/job.h"

#include "analyze/support/parallel.h"

namespace gpuinject::analyze {

Job::Job(const Trace& trace, const Timeline& timeline)
    : places_(trace), owned_(trace.processes.size()), busiest_(busiest_process(trace)) {
  parallel_for(owned_.size(), [&](size_t index) {
    owned_[index] = std::make_unique<Subject>(trace, timeline, places_, index);
  });
  std::vector<Time> work(owned_.size());
  std::vector<std::pair<Time, Index>> communication;
  for (const std::unique_ptr<Subject>& subject : owned_) {
    subjects_.push_back(subject.get());
    Time in_collectives = 0;
    subject->for_each_operation([&](Index, const Operation& operation) {
      work[subject->index] += operation.duration();
      in_collectives += trace.name_of(operation).communicates ? operation.duration() : 0;
    });
    if (in_collectives > 0) communication.emplace_back(in_collectives, subject->index);
  }
  if (communication.size() >= 2)
    pacemaker_ = std::min_element(communication.begin(), communication.end())->second;
  for (const Subject* subject : subjects_) {
    const auto operations = static_cast<Time>(subject->process.operations.size());
    bystanders_.push_back(work[subject->index] * kBystanderRatio < work[busiest_] &&
                          operations * 10 < std::ssize(trace.processes[busiest_].operations));
    if (!bystanders_.back()) focus_ = focus_ | subject->focus;
  }
}

std::vector<Steps> Job::take_steps() {
  std::vector<Steps> steps;
  steps.reserve(owned_.size());
  for (const std::unique_ptr<Subject>& subject : owned_) steps.push_back(std::move(subject->steps));
  return steps;
}

// Ranks joined by collectives move at the pace of one. Otherwise processes that run at the same time end with
// the last of them, and those that follow each other add up.
Time Job::saving(const std::vector<Time>& savings) const {
  if (pacemaker_ != kNone) return savings[pacemaker_];
  std::vector<const Subject*> working;
  for (const Subject* subject : subjects_) {
    if (!bystanders_[subject->index]) working.push_back(subject);
  }
  std::sort(working.begin(), working.end(), [](const Subject* left, const Subject* right) {
    return left->focus.hull().start < right->focus.hull().start;
  });
  Time total = 0;
  Time end = -kForever;
  Time new_end = -kForever;
  for (const Subject* subject : working) {
    const Interval life = subject->focus.hull();
    if (life.start >= end) total += end - std::exchange(new_end, -kForever);
    end = std::max(end, life.end);
    new_end = std::max(new_end, life.end - savings[subject->index]);
  }
  return total + end - new_end;
}

}  // namespace gpuinject::analyze
