#include "inject/cost/cost_log.h"

#include <algorithm>

#include "inject/store/recorder.h"

namespace gpuinject::inject {

void CostLog::add(std::string_view kind, std::string_view name, int64_t count, int64_t total_ns) {
  if (count == 0) return;
  const int64_t origin = tracer_.origin_unix_ns;
  const schema::TracerCost cost{Recorder::kProcess,
                                since_unix_ns_ - origin,
                                now_unix_ns_ - origin,
                                kind,
                                name,
                                count,
                                std::max<int64_t>(total_ns, 0)};
  tracer_.queue.post([cost](Recorder& recorder) { recorder.writer().add(cost); });
}

// The function itself does next to nothing, so its time is CUPTI's. The quickest burst is the one that was
// not interrupted.
void CostLog::try_calls() {
  constexpr int kBursts = 4;
  constexpr int kCalls = 24;
  int64_t quickest_ns = INT64_MAX;
  for (int burst = 0; burst < kBursts; ++burst) {
    const int64_t start_ns = steady_ns();
    for (int call = 0, version = 0; call < kCalls; ++call) cupti_.driver_get_version(&version);
    quickest_ns = std::min(quickest_ns, steady_ns() - start_ns);
  }
  add("callback", {}, kCalls, quickest_ns);
}

void CostLog::update(const Coverage& coverage, CUpti_SubscriberHandle subscriber, bool last) {
  // Each stretch is a quarter as long as all before it, so a week takes under a hundred. A trace that keeps
  // only its end needs a stretch in that.
  now_unix_ns_ = unix_ns();
  const int64_t stretch_ns =
      std::min(since_unix_ns_ - tracer_.origin_unix_ns, tracer_.settings.keep_last_ns.value_or(INT64_MAX)) /
      4;
  if (!last && now_unix_ns_ - since_unix_ns_ < stretch_ns) return;
  if (const ApiFunction* probe = coverage.probe()) {
    cupti_.enable_callback(1, subscriber, probe->domain, probe->id);
    try_calls();
    cupti_.enable_callback(0, subscriber, probe->domain, probe->id);
  }
  for (const ApiFunction& function : coverage.functions()) {
    CostMeter& meter = hooks_[slot_of(function.domain, function.id)];
    // A call has a hook at each end.
    add("hooks", function.name, meter.runs.exchange(0) / 2, meter.total_ns.exchange(0));
  }
  add("nvtx", {}, tracer_.nvtx_cost.runs.exchange(0), tracer_.nvtx_cost.total_ns.exchange(0));
  since_unix_ns_ = now_unix_ns_;
}

}  // namespace gpuinject::inject
