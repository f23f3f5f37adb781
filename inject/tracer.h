// What a process has from its first NVTX or CUDA call on. It starts no thread and touches no file.
#pragma once

#include <string>
#include <vector>

#include "inject/capture.h"
#include "inject/cost/cost_meter.h"
#include "inject/nvtx/event_log.h"
#include "inject/record_queue.h"
#include "schema/settings.h"

namespace gpuinject::inject {

// Never destroyed, since the program's threads may use it up to the last instant.
struct Tracer {
  // Made at the first use. A forked child gets a new one, unless its parent had started CUDA: then null.
  static Tracer* get();

  Tracer();

  const int64_t origin_unix_ns;
  std::vector<std::string> setting_problems;
  const schema::Settings settings;
  RecordQueue queue;
  Capture capture;
  ThreadLogs thread_logs;
  CostMeter nvtx_cost;
};

}  // namespace gpuinject::inject
