#include "analyze/diagnosis/job.h"

#include "analyze/support/parallel.h"

namespace gpuinject::analyze {

Job::Job(const Trace& trace, const Timeline& timeline) : places_(trace), owned_(trace.processes.size()) {
  parallel_for(owned_.size(), [&](size_t index) {
    owned_[index] = std::make_unique<Subject>(trace, timeline, places_, index);
  });
  Time most_work = 0;
  Time least_communication = kForever;
  size_t communicating = 0;
  for (const std::unique_ptr<Subject>& subject : owned_) {
    subjects_.push_back(subject.get());
    Time work = 0;
    Time communication = 0;
    subject->for_each_operation([&](Index, const Operation& operation) {
      (trace.name_of(operation).communicates ? communication : work) += operation.duration();
    });
    if (work + communication > 0) focus_ = focus_ | subject->focus;
    if (work > most_work) busiest_ = subject->index;
    most_work = std::max(most_work, work);
    if (communication == 0) continue;
    ++communicating;
    if (communication < least_communication) pacemaker_ = subject->index;
    least_communication = std::min(least_communication, communication);
  }
  if (communicating < 2) pacemaker_ = kNone;
  if (focus_.empty()) focus_ = trace.window;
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
    if (!subject->process.operations.empty() || subjects_.size() == 1) working.push_back(subject);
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
