// What the program's handles of streams and events stand for. No lock here is held across a call to CUPTI.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "schema/records.h"

namespace gpuinject::inject {

// A thread may wait for a stream of a context that is not its current one, and another thread may destroy the
// stream meanwhile.
class StreamOwners {
 public:
  void created(CUstream stream, CUcontext context);
  void destroyed(CUstream stream);
  // Null for a destroyed stream, and `current` for one that was never announced.
  CUcontext owner(CUstream stream, CUcontext current);

  // A new context may have the handle of an old one.
  void context_created() { ++generation_; }
  // Changes whenever a handle may have come to mean something else. Never 0.
  uint64_t generation() const { return generation_; }

 private:
  std::mutex mutex_;
  std::unordered_map<CUstream, CUcontext> owners_;
  size_t destroyed_since_sweep_ = 0;
  std::atomic<uint64_t> generation_ = 1;
};

// CUPTI has no function that gives an event's id, so events are numbered here.
class EventNumbers {
 public:
  struct Event {
    int64_t id = schema::kUnknown;
    int64_t recording = schema::kUnknown;  // the latest
    int64_t context = schema::kUnknown;    // of that recording
  };

  Event find(CUevent event);
  Event record(CUevent event, int64_t context);
  // The handle gets a new number, so that no wait is joined to a recording that it was not for.
  void forget(CUevent event);
  void forget_all();

 private:
  Event& entry_locked(CUevent event);

  std::mutex mutex_;
  std::unordered_map<CUevent, Event> events_;
  int64_t last_id_ = 0;
  int64_t last_recording_ = 0;
};

}  // namespace gpuinject::inject
