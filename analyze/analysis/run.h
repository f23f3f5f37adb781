// A trace with all that is worked out from it. Each part is computed once, when it is first asked for.
#pragma once

#include <mutex>
#include <optional>

#include "analyze/analysis/diagnosis/diagnosis.h"
#include "analyze/analysis/host/host_spans.h"
#include "analyze/analysis/kernel_limits.h"
#include "analyze/analysis/ranks/trace_ranks.h"
#include "analyze/analysis/steps/steps.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// With the hosts on one clock and the filter applied. Throws a UserError if nothing can be read, or if the
// filter matches nothing.
Trace load_trace(const TraceFiles& files, const Filter& filter = {});

// Safe from any thread.
class Run {
 public:
  explicit Run(const Trace& trace) : trace(trace) {}

  const Trace& trace;
  const Timeline& timeline() const;
  const Places& places() const;
  const std::vector<Steps>& steps() const;  // these two as in Trace::processes
  const std::vector<HostSpans>& host_spans() const;
  // The process whose steps stand for the run: the one with the most GPU work, collectives aside.
  Index main_process() const;
  const Steps& main_steps() const;
  const Ranks& ranks() const;
  const std::vector<std::optional<KernelLimit>>& kernel_limits() const;
  const Diagnosis& diagnosis() const;

 private:
  template <class Value>
  class Lazy {
   public:
    template <class Make>
    const Value& get(Make make) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      return *value_;
    }

   private:
    std::mutex mutex_;
    std::optional<Value> value_;
  };

  mutable Lazy<Timeline> timeline_;
  mutable Lazy<std::vector<Steps>> steps_;
  mutable Lazy<Places> places_;
  mutable Lazy<std::vector<HostSpans>> host_spans_;
  mutable Lazy<Index> main_process_;
  mutable Lazy<Ranks> ranks_;
  mutable Lazy<std::vector<std::optional<KernelLimit>>> kernel_limits_;
  mutable Lazy<Diagnosis> diagnosis_;
};

}  // namespace gpuinject::analyze
