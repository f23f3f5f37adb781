// Gathers the host time that a fix would remove, for the causes that lie outside CUDA.
#pragma once

#include "analyze/analysis/diagnosis/cause.h"

namespace gpuinject::analyze {

class LostHostTime {
 public:
  explicit LostHostTime(const ProcessAnalysis& analysis)
      : analysis_(analysis), places_(analysis.places), busy_(analysis.busy()) {}

  // In time order. `thread` is the one whose samples tell the place, or kNone for that of the calls around
  // it.
  void add(Interval time, Index thread = kNone);
  // Adds the main part's spans for which `counts(const HostSpan&)` holds.
  template <class Counts>
  void add_spans(Counts counts) {
    analysis_.for_each_span([&](const HostSpan& span) {
      if (counts(span)) add(span.time, span.thread);
    });
  }

  // Only what leaves the GPU idle is counted, though all is removed.
  bool empty() const { return idle_ == 0; }
  int64_t count() const { return stretches_.count(); }
  Time total() const { return stretches_.total(); }
  Time idle() const { return idle_; }
  // With the count, the places, the usual verdict, and evidence such as "3 ms, with the GPU idle for 90% of
  // that".
  Candidate candidate() const;

 private:
  const ProcessAnalysis& analysis_;
  PlaceTally places_;
  OverlapCursor busy_;
  IntervalSet time_;
  Instances stretches_;
  Time idle_ = 0;
};

}  // namespace gpuinject::analyze
