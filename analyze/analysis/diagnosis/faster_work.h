// Gathers the GPU work that a fix would shorten or remove, for the causes that lie in that work itself.
#pragma once

#include <map>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/operators/operators.h"

namespace gpuinject::analyze {

class FasterWork {
 public:
  explicit FasterWork(const ProcessAnalysis& analysis)
      : fix(analysis.process), analysis_(analysis), places_(analysis.places) {}

  // The operation will take `factor` of its time; 0 removes it.
  void add(Index operation, double factor);
  // The calls from `first` to `last` that the thread of `first` makes go too, with the time between them.
  void remove_calls(Index first, Index last);

  bool empty() const { return operations_.count() == 0; }
  int64_t count() const { return operations_.count(); }
  Time total() const { return operations_.total(); }
  const std::map<Index, OriginTally>& by_origin() const { return by_origin_; }
  // One of the name that takes the most time.
  const Operation& example() const;
  // "83 ms a step", or the total where there are no steps.
  std::string time_taken() const;
  // The same, with "at 48 TFLOP/s" where the shapes tell.
  std::string time_and_rate() const;
  // Completes `finding` with the count, the places and the advice on the first known of `topics`.
  Candidate candidate(Finding finding, std::initializer_list<std::string_view> topics);

  Edits fix;

 private:
  const ProcessAnalysis& analysis_;
  Instances operations_;
  PlaceTally places_;
  std::map<Index, std::pair<Time, Index>> by_name_;
  std::map<Index, OriginTally> by_origin_;
  const Operation* last_ = nullptr;
};

}  // namespace gpuinject::analyze
