#include "analyze/model/launch_counts.h"

#include "analyze/model/errors.h"

namespace gpuinject::analyze {

LaunchCounts count_launches(const Trace& trace, const Process& process) {
  std::vector<bool> has_untimed(process.untimed.empty() ? 0 : process.calls.size());
  for (const Operation& operation : process.untimed) {
    if (operation.call != kNone) has_untimed[operation.call] = true;
  }
  LaunchCounts counts;
  int64_t open_captures = 0;
  Time launching_until = -kForever;
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    const Site& site = process.site_of(call);
    if (site.kind == CallKind::kGraphBuild && !is_failure(site)) {
      const std::string& name = trace.call_names[site.name].name;
      if (name.find("BeginCapture") != std::string::npos) ++open_captures;
      if (name.find("EndCapture") != std::string::npos)
        open_captures = std::max<int64_t>(open_captures - 1, 0);
    }
    if (site.kind != CallKind::kLaunch || !call.selected) continue;
    // A driver launch inside a runtime launch is the same launch.
    const bool wraps_next = index + 1 < process.calls.size() && process.calls[index + 1].end <= call.end &&
                            process.thread_of(process.calls[index + 1]) == site.thread &&
                            process.kind_of(process.calls[index + 1]) == CallKind::kLaunch;
    const bool nested = call.end <= launching_until && call.first_operation == kNone;
    if (call.first_operation != kNone) launching_until = call.end;
    if (wraps_next || nested) continue;
    ++counts.all;
    if (is_failure(site)) {
      if (counts.failed++ == 0) counts.first_failed = &call;
    } else if (call.first_operation == kNone && (has_untimed.empty() || !has_untimed[index]) &&
               process.is_captured(call.interval())) {
      if (open_captures > 0) {
        ++counts.captured;
      } else {
        counts.without_kernel.push_back(index);
      }
    }
  }
  return counts;
}

}  // namespace gpuinject::analyze
