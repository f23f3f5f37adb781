#include "analyze/base/intervals.h"

namespace gpuinject::analyze {
namespace {

Time overlap_from(const Interval* next, const Interval* last, Interval interval) {
  Time total = 0;
  if (interval.end <= interval.start) return total;
  for (; next != last && next->start < interval.end; ++next) {
    total += std::min(next->end, interval.end) - std::max(next->start, interval.start);
  }
  return total;
}

}  // namespace

IntervalSet IntervalSet::union_of(BigVector<Interval> intervals) {
  sort_nearly_sorted(intervals, [](Interval left, Interval right) { return left.start < right.start; });
  IntervalSet set;
  for (const Interval interval : intervals) set.extend(interval);
  return set;
}

IntervalSet IntervalSet::operator|(const IntervalSet& other) const {
  IntervalSet result;
  for (const Interval *mine = begin(), *theirs = other.begin(); mine != end() || theirs != other.end();) {
    result.extend(theirs == other.end() || (mine != end() && mine->start < theirs->start) ? *mine++
                                                                                          : *theirs++);
  }
  return result;
}

IntervalSet IntervalSet::operator&(const IntervalSet& other) const {
  IntervalSet result;
  for (const Interval *mine = begin(), *theirs = other.begin(); mine != end() && theirs != other.end();) {
    result.extend({std::max(mine->start, theirs->start), std::min(mine->end, theirs->end)});
    ++(mine->end < theirs->end ? mine : theirs);
  }
  return result;
}

IntervalSet IntervalSet::operator-(const IntervalSet& other) const {
  IntervalSet result;
  const Interval* theirs = other.begin();
  for (Interval rest : *this) {
    while (theirs != other.end() && theirs->end <= rest.start) ++theirs;
    for (const Interval* cut = theirs; cut != other.end() && cut->start < rest.end; ++cut) {
      result.extend({rest.start, cut->start});
      rest.start = cut->end;
    }
    result.extend(rest);
  }
  return result;
}

Time IntervalSet::length() const {
  Time total = 0;
  for (const Interval interval : *this) total += interval.length();
  return total;
}

const Interval* IntervalSet::first_ending_after(Time time) const {
  return std::partition_point(begin(), end(), [time](Interval interval) { return interval.end <= time; });
}

Time IntervalSet::overlap(Interval interval) const {
  return overlap_from(first_ending_after(interval.start), end(), interval);
}

bool IntervalSet::contains(Time time) const {
  const Interval* found = first_ending_after(time);
  return found != end() && found->start <= time;
}

Time OverlapCursor::overlap(Interval interval) {
  if (next_ != set_->begin() && next_[-1].end > interval.start)
    next_ = set_->first_ending_after(interval.start);
  while (next_ != set_->end() && next_->end <= interval.start) ++next_;
  return overlap_from(next_, set_->end(), interval);
}

}  // namespace gpuinject::analyze
