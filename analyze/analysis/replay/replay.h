// Runs a process's timeline again with a change, to see how long it would take.
//
// Each call and operation starts when all that it depends on allows. Where the trace shows which of those
// held it up, it keeps the delay that was measured; for the others it gets a typical delay, capped so that it
// would not have mattered. With no change, the replay therefore retraces the measured times.
#pragma once

#include <functional>

#include "analyze/analysis/replay/dependencies.h"
#include "analyze/analysis/replay/edits.h"

namespace gpuinject::analyze {

// A piece of the chain of things that decides the replayed time.
struct PathPiece {
  enum class Kind : uint8_t {
    kOperation,
    kLatency,   // from when an operation could start until it did
    kCall,      // without the time that it waited
    kHostTime,  // before a call, or after the last
    kFullGpu,   // what kernels add that could overlap by their dependencies, but find no room
  };

  Kind kind{};
  Index index = kNone;  // of the operation or the call
  Time time = 0;
};

using PathVisitor = std::function<void(const PathPiece&)>;

class Replay {
 public:
  Replay(const Trace& trace, const Process& process, const ProcessTimeline& timeline);

  // The new length of `window`. Each of its intervals is replayed alone. `visit_path` gets the critical path,
  // from its end to its start; the pieces sum to the result.
  Time run(const IntervalSet& window, const Edits& change, const PathVisitor& visit_path = {}) const;

  const BigVector<Dependency>& dependencies() const { return dependencies_; }

 private:
  const Trace& trace_;
  const Process& process_;
  const Waits& waits_;
  BigVector<Dependency> dependencies_;
};

}  // namespace gpuinject::analyze
