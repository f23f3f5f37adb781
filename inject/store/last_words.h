// What is said and stored when tracing ends.
#pragma once

#include <string>

#include "inject/store/recorder.h"
#include "inject/store/trace_file.h"

namespace gpuinject::inject {

// Such as "1,000 kernels, 2 copies, 1,010 calls; nothing lost".
std::string describe_contents(schema::Database& database, const Totals& totals, bool complete);

// After a failed write, stores why the trace ends where it does. There is room for that much
// even on a full disk. `process` is as it was last committed.
void record_failure(TraceFile& file, schema::Process process, const std::string& message,
                    int64_t now_ns) noexcept;

}  // namespace gpuinject::inject
