#pragma once

#include "analyze/model/trace.h"
#include "schema/call_run.h"

namespace gpuinject::analyze {

// Calls `visit(const Call&)` for each selected call, one by one and in no order: packed polls and getters
// too.
template <class Visit>
void for_each_selected_call(const Trace& trace, const Process& process, Visit visit) {
  for (const Call& call : process.calls) {
    if (call.selected && call.polls == 0) visit(call);
  }
  if (!trace.filter.kernel.empty()) return;
  const bool all = !trace.filter.limits_time();
  for (const PackedRun& run : process.packed_runs) {
    for (size_t index = 0; index < run.count; ++index) {
      const auto packed = schema::PackedCall::load(
          &process.packed_bytes[run.first_byte + index * schema::PackedCall::kBytes]);
      const Time start = run.start + packed.start_offset_ns;
      if (!all && !process.selection.contains(start)) continue;
      visit(
          Call{start, start + packed.duration_ns, run.correlation_id + packed.correlation_offset, run.site});
    }
  }
}

}  // namespace gpuinject::analyze
