#pragma once

#include "analyze/analysis/replay/replay.h"

namespace gpuinject::analyze {

// What held up each call and operation in a replay, kept so that the critical path can be walked afterwards.
struct PathRecord {
  struct CallEntry {
    Time start = 0;
    Time end = 0;
    Index after = kNone;    // the call that it followed
    Index held_by = kNone;  // the operation that decided its end
  };
  struct OperationEntry {
    Time start = 0;
    Time end = 0;
    Time submitted = 0;
    Index call = kNone;
    Index held_by = kNone;  // the operation that decided its start; else it was its call
  };

  BigVector<CallEntry> calls;
  BigVector<OperationEntry> operations;
  Index first_operation = 0;  // those before it were not replayed

  // Walks from the end of `replayed` to its start, beginning at an operation or, if that is kNone, at a call.
  void walk(Interval replayed, Index operation, Index call, const PathVisitor& visit) const;
};

}  // namespace gpuinject::analyze
