// Waits and recordings of events, in a thread's log.
#pragma once

#include <cstdint>

#include "inject/thread_log.h"
#include "schema/records.h"

namespace gpuinject::inject {

struct WaitEntry {
  int64_t start_unix_ns = 0;
  int64_t end_unix_ns = 0;
  int64_t context = schema::kUnknown;
  int64_t stream = schema::kUnknown;
  int64_t event = schema::kUnknown;
  int64_t event_sync_id = schema::kUnknown;
  uint32_t correlation_id = 0;
  schema::SyncKind kind{};
  bool records_event = false;
};

extern const LogFormat kWaitFormat;

// On the writer thread.
void decode_waits(const Buffer& buffer, Recorder& recorder);

}  // namespace gpuinject::inject
