#include "analyze/base/intervals.h"

namespace gpuinject::analyze {
namespace {

// Leaves `next` at the first one that starts after `interval`.
Time overlap_from(const Interval*& next, const Interval* last, Interval interval) {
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
  const Interval* next = first_ending_after(interval.start);
  return overlap_from(next, end(), interval);
}

bool IntervalSet::contains(Time time) const {
  const Interval* found = first_ending_after(time);
  return found != end() && found->start <= time;
}

Time OverlapCursor::overlap(Interval interval) {
  constexpr size_t kMostPasses = 8;
  const Interval* const begin = set_->begin();
  const Interval* const end = set_->end();
  if (interval.end <= interval.start || begin == end) return 0;
  if (visited_ > kMostPasses * set_->size())
    return length_before(interval.end) - length_before(interval.start);
  if (next_ != begin && next_[-1].end > interval.start) next_ = set_->first_ending_after(interval.start);
  const Interval* const from = next_;
  while (next_ != end && next_->end <= interval.start) ++next_;
  const Interval* reached = next_;
  const Time total = overlap_from(reached, end, interval);
  // Many short queries of one interval are no second pass.
  visited_ += std::max<ptrdiff_t>(reached - from - 1, 0);
  return total;
}

Time OverlapCursor::length_before(Time time) {
  if (lengths_before_.empty()) {
    lengths_before_.push_back(0);
    for (const Interval interval : *set_)
      lengths_before_.push_back(lengths_before_.back() + interval.length());
  }
  const Interval* cut = set_->first_ending_after(time);
  return lengths_before_[cut - set_->begin()] +
         (cut == set_->end() ? 0 : std::max<Time>(time - cut->start, 0));
}

}  // namespace gpuinject::analyze
