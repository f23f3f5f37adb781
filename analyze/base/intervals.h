#pragma once

#include <cstdint>

#include "analyze/base/big_vector.h"

namespace gpuinject::analyze {

using Time = int64_t;  // nanoseconds

inline constexpr Time kMicrosecond = 1000;
inline constexpr Time kMillisecond = 1000 * kMicrosecond;
inline constexpr Time kSecond = 1000 * kMillisecond;
// Later than any record, yet safe to add to and subtract from.
inline constexpr Time kForever = Time{1} << 61;

// Stops at kForever, so that no input can overflow a sum.
inline int64_t capped_sum(int64_t left, int64_t right) { return std::min(left + right, kForever); }

// From `start` up to, but not including, `end`.
struct Interval {
  Time start = 0;
  Time end = 0;

  Time length() const { return end - start; }
  bool contains(Time time) const { return time >= start && time < end; }
};

// A set of instants, held as sorted intervals that do not touch.
class IntervalSet {
 public:
  IntervalSet() = default;
  explicit IntervalSet(Interval interval) { extend(interval); }
  // The union of intervals in any order.
  static IntervalSet union_of(BigVector<Interval> intervals);

  // Adds an interval that starts no earlier than those added before.
  void extend(Interval interval) {
    if (interval.end <= interval.start) return;
    if (intervals_.empty() || interval.start > intervals_.back().end) return intervals_.push_back(interval);
    intervals_.back().end = std::max(intervals_.back().end, interval.end);
  }

  IntervalSet operator|(const IntervalSet& other) const;
  IntervalSet operator&(const IntervalSet& other) const;
  IntervalSet operator-(const IntervalSet& other) const;

  Time length() const;
  Time overlap(Interval interval) const;
  bool contains(Time time) const;
  // From the first instant to the last; empty at 0 for an empty set.
  Interval hull() const {
    return empty() ? Interval{} : Interval{intervals_.front().start, intervals_.back().end};
  }

  bool empty() const { return intervals_.empty(); }
  size_t size() const { return intervals_.size(); }
  const Interval* begin() const { return intervals_.begin(); }
  const Interval* end() const { return intervals_.end(); }
  const Interval* first_ending_after(Time time) const;

 private:
  BigVector<Interval> intervals_;
};

// Measures overlaps in constant time each where the queries follow each other, and else in logarithmic time.
class OverlapCursor {
 public:
  explicit OverlapCursor(const IntervalSet& set) : set_(&set), next_(set.begin()) {}
  Time overlap(Interval interval);

 private:
  Time length_before(Time time);

  const IntervalSet* set_;
  const Interval* next_;
  size_t visited_ = 0;
  BigVector<Time> lengths_before_;  // made only once queries have gone over the same intervals many times
};

}  // namespace gpuinject::analyze
