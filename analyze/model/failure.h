// Whether a program failed, and how.
#pragma once

#include <optional>
#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// A request for memory that failed, after which the program did no more work.
struct OutOfMemory {
  Time time = 0;
  int64_t bytes = kUnknown;  // these two are known only of PyTorch's requests
  int64_t device = kUnknown;
};

std::optional<OutOfMemory> find_out_of_memory(const Process& process);

// "The program ran out of memory and exited with status 1." Empty if nothing shows a failure.
std::string describe_failure(const Process& process);

}  // namespace gpuinject::analyze
