#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// A process's operations in the order in which they ended.
class Completions {
 public:
  explicit Completions(const Process& process);

  size_t count_by(Time time) const;
  // The operation that ended last, no later than `time`, among those with an index below `limit`; or kNone.
  Index last_by(Time time, Index limit) const;

 private:
  struct Entry {
    Time end;
    Index operation;
  };
  BigVector<Entry> entries_;
};

}  // namespace gpuinject::analyze
