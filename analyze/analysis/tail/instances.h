// What `slowest` compares: the occurrences of the chosen range, else a server's requests, else the steps.
#pragma once

#include "analyze/analysis/run.h"

namespace gpuinject::analyze {

enum class InstanceKind : uint8_t { kRange, kRequest, kStep };

struct InstanceSet {
  InstanceKind kind{};
  // As in Trace::processes, each by start. An instance's `time` is its latency.
  std::vector<BigVector<Step>> by_process;
  int64_t cut = 0;  // how many more were left out, since only a part of them was recorded

  // "request"
  std::string_view noun() const;
};

InstanceSet find_instances(const Run& run);

}  // namespace gpuinject::analyze
