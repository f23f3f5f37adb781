// What Linux tells any process about its own threads, through /proc and its cgroup.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "schema/records.h"

namespace gpuinject::inject {

struct KernelView {
  schema::HostState state{};
  uintptr_t futex = 0;  // what a thread that waits for a lock waits on
};

// Nothing where /proc does not say. A thread that waits for a core counts as running.
std::optional<KernelView> view_thread(pid_t tid);
// How long the thread has been ready to run with no core, as under a quota, since it began.
std::optional<int64_t> run_queue_delay_ns(pid_t tid);
// Fills in how many cores the thread may use, the quota, and the process's number of threads.
void describe_cores(pid_t tid, schema::CoreWait& wait);

}  // namespace gpuinject::inject
