#include "analyze/reports/compare/slices.h"

namespace gpuinject::analyze {

Slices Slices::of_steps(const Steps& steps) {
  // The first step lacks the time between steps, so it is left out where enough others remain.
  constexpr size_t kEnoughSteps = 3;
  const size_t first = steps.warm_up == 0 && steps.all.size() >= kEnoughSteps ? 1 : steps.warm_up;
  Slices slices;
  slices.mark_ = steps.range_name;
  slices.host_.push_back(first > 0 ? steps.all[first - 1].host.end : steps.all[0].host.start);
  slices.done_.push_back(first > 0 ? steps.all[first - 1].time.end : steps.all[0].time.start);
  for (size_t index = first; index < steps.all.size(); ++index) {
    slices.host_.push_back(steps.all[index].host.end);
    slices.done_.push_back(steps.all[index].time.end);
  }
  if (steps.are_requests()) slices.requests_ = {steps.all.begin() + first, steps.all.end()};
  return slices;
}

IntervalSet Slices::time() const {
  if (requests_.empty()) return IntervalSet({done_.front(), done_.back()});
  BigVector<Interval> times;
  for (size_t slice = 0; slice < size(); ++slice) times.push_back(time_of(slice));
  return IntervalSet::union_of(std::move(times));
}

Slices Slices::of_run(const Trace& trace, Interval main_part) {
  Interval work{kForever, -kForever};
  Time first_issued = kForever;
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      // The first launch may have to start CUDA, so the clock starts when it returns.
      const Time returned = operation.call == kNone ? operation.start : process.calls[operation.call].end;
      work = {std::min({work.start, returned, operation.start}), std::max(work.end, operation.end)};
      first_issued = std::min(first_issued, operation.issued);
    }
  }
  if (work.contains(main_part.start)) work.start = first_issued = main_part.start;
  if (main_part.end > work.start) work.end = std::min(work.end, main_part.end);
  const bool trimmed = !trace.filter.limits_time() && work.start < work.end;
  const Interval time = trimmed ? work : trace.window.hull();
  Slices slices;
  slices.mark_ = trace.filter.range;
  slices.start_up_end_ = trimmed ? time.start : -kForever;
  slices.done_.push_back(time.start);
  slices.done_.push_back(time.end);
  // Work that runs in the window may have been issued before it; the filters have chosen already.
  slices.host_.push_back(trimmed ? first_issued : -kForever);
  slices.host_.push_back(trimmed ? time.end : kForever);
  return slices;
}

std::optional<size_t> Slices::issuing(Time time) const {
  if (time < host_.front() || time >= host_.back()) return {};
  if (time < host_[last_found_] || time >= host_[last_found_ + 1]) {
    last_found_ = std::upper_bound(host_.begin(), host_.end(), time) - host_.begin() - 1;
  }
  return last_found_;
}

bool Slices::is_part_of_one(Interval range, const std::string& name) const {
  const bool marks_slice = !mark_.empty() && name.starts_with(mark_) &&
                           std::none_of(name.begin() + std::ssize(mark_), name.end(),
                                        [](unsigned char letter) { return std::isalpha(letter) != 0; });
  const std::optional<size_t> slice = issuing(range.start);
  // Steps that were found from the launches begin at a call, not where a range does, so a range may reach
  // into the next.
  return !marks_slice && slice && range.end <= host_[std::min(*slice + 3, size())];
}

}  // namespace gpuinject::analyze
