// Records waits and events from the callbacks of the calls that make them.
//
// CUPTI has kinds of record for both, but with either one on it intercepts every call, even the getters that
// are not traced. That doubles what tracing costs an eager PyTorch step.
#pragma once

#include <atomic>
#include <cstdint>

#include "inject/cupti/library.h"
#include "inject/waits/handles.h"
#include "inject/waits/wait_log.h"
#include "schema/call_names.h"

namespace gpuinject::inject {

struct WaitFunction {
  schema::WaitRole role = schema::WaitRole::kNone;
  bool is_runtime = false;
  bool per_thread_stream = false;  // what a null stream means to it
  bool is_poll = false;
};

class WaitWatcher {
 public:
  WaitWatcher(const Cupti& cupti, ThreadLogs& logs) : cupti_(cupti), logs_(logs) {}

  void set_recording(bool on) { recording_ = on; }
  // A repeated poll closely follows a like one that had the same result. That is known at its exit.
  enum class Seen : uint8_t { kNew, kRepeatedPoll, kNested };
  Seen on_call(const WaitFunction& function, const CUpti_CallbackData& call);
  // After a time without on_call, in which events may have been recorded.
  void forget_events() { events_.forget_all(); }
  StreamOwners& streams() { return streams_; }

 private:
  Seen finish(const WaitFunction& function, const CUpti_CallbackData& call, CUcontext current);
  bool set_context(WaitEntry& entry, CUcontext context) const;
  bool set_stream(WaitEntry& entry, CUstream stream, CUcontext current, bool per_thread);
  bool ask_for_stream(WaitEntry& entry, CUstream stream, CUcontext current, bool per_thread);
  bool describe(WaitEntry& entry, const WaitFunction& function, const void* parameters, CUcontext current);
  bool describe_recording(WaitEntry& entry, const WaitFunction& function, const void* parameters,
                          CUcontext current);

  const Cupti& cupti_;
  ThreadLogs& logs_;
  StreamOwners streams_;
  EventNumbers events_;
  std::atomic<bool> recording_ = false;
};

}  // namespace gpuinject::inject
