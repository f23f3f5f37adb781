// Measures what tracing costs this process, and stores it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "inject/cost/cost_meter.h"
#include "inject/cupti/coverage.h"
#include "inject/tracer.h"

namespace gpuinject::inject {

class CostLog {
 public:
  CostLog(Tracer& tracer, const Cupti& cupti)
      : tracer_(tracer), cupti_(cupti), since_unix_ns_(tracer.origin_unix_ns) {}

  CostMeter& hooks_of(size_t slot) { return hooks_[slot]; }
  // On the flusher's thread, before each flush. It does its work ever more seldom, and at the last.
  void update(const Coverage& coverage, CUpti_SubscriberHandle subscriber, bool last);

 private:
  void add(std::string_view kind, std::string_view name, int64_t count, int64_t total_ns);
  void try_calls();

  Tracer& tracer_;
  const Cupti& cupti_;
  std::array<CostMeter, kSlots> hooks_;
  int64_t since_unix_ns_;
  int64_t now_unix_ns_ = 0;
};

}  // namespace gpuinject::inject
