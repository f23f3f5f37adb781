#include "analyze/analysis/replay/critical_path.h"

namespace gpuinject::analyze {

void PathRecord::walk(Interval replayed, Index operation, Index call, const PathVisitor& visit) const {
  using Kind = PathPiece::Kind;
  Time now = replayed.end;
  const auto go_back_to = [&](Time time, Kind kind, Index index) {
    time = std::max(time, replayed.start);
    if (time < now) visit({kind, index, now - time});
    now = std::min(now, time);
  };
  if (operation == kNone && call != kNone) go_back_to(calls[call].end, Kind::kHostTime, kNone);
  bool from_call_end = true;
  while (operation != kNone || call != kNone) {
    if (operation != kNone) {
      if (operation < first_operation) return go_back_to(replayed.start, Kind::kOperation, operation);
      const OperationEntry& entry = operations[operation];
      go_back_to(entry.start, Kind::kOperation, operation);
      const bool follows_replayed = entry.held_by != kNone && entry.held_by >= first_operation;
      if (follows_replayed) go_back_to(operations[entry.held_by].end, Kind::kLatency, operation);
      if (entry.held_by == kNone) go_back_to(entry.submitted, Kind::kLatency, operation);
      call = entry.call;
      operation = entry.held_by;
      from_call_end = false;
      continue;
    }
    const CallEntry& entry = calls[call];
    if (from_call_end && entry.held_by != kNone) {
      operation = entry.held_by;
      if (operation >= first_operation) go_back_to(operations[operation].end, Kind::kCall, call);
      continue;
    }
    go_back_to(entry.start, Kind::kCall, call);
    go_back_to(entry.after == kNone ? replayed.start : calls[entry.after].end, Kind::kHostTime, call);
    call = entry.after;
    from_call_end = true;
  }
  go_back_to(replayed.start, Kind::kHostTime, kNone);
}

}  // namespace gpuinject::analyze
