// Records where the application's CUDA calls come from. The session drives it; it knows nothing of CUPTI.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "inject/stacks/sample_queue.h"

namespace gpuinject::schema {
class Writer;
}

namespace gpuinject::inject {

enum class StackMode : uint8_t { kOff, kSampled, kAll };

// Reads a value of GPUINJECT_STACKS: sampled (also where it is empty), all or off.
std::optional<StackMode> parse_stack_mode(std::string_view text);

// Whether a runtime or driver call is a wait, a copy, an allocation, a launch or often slow. Takes any
// suffix.
bool wants_stack(std::string_view call_name);

// On the writer's thread. Frames that are not resolved yet keep their module and address.
schema::StackId store_stack(Stack& stack, schema::StackWriter& writer);

// One for the process, never destroyed: application threads may be in a hook at any time. In the child of a
// fork it disarms itself.
class StackRecorder {
 public:
  // `trace_time_ns` gives the present time as the trace counts it, on any thread. Takes a mode other than
  // kOff.
  StackRecorder(StackMode mode, bool thread_states, std::function<int64_t()> trace_time_ns);
  ~StackRecorder() = delete;

  // For the calling thread, at both ends of each call that wants_stack() names. Calls may nest. `call` tells
  // API functions apart, and `kernel` the kernels of launches; neither is interpreted, and `kernel` may be
  // null.
  void enter() noexcept;
  void exit(uint32_t correlation_id, uint32_t call, const void* kernel) noexcept;
  // Before the exit of a call that repeats the last, which is seldom looked at. If true, it has been left.
  bool skips_repeat() noexcept;

  // Whether it wants those even while paused. The first stack through a library can take tens of
  // milliseconds, which should fall into the program's start-up and not into its first capture.
  bool is_rehearsing() const noexcept;

  // A stack to refer to later, also while paused: these frames, or the calling thread's present ones. Null if
  // there is no room for it.
  std::shared_ptr<Stack> keep(const PythonStack& frames);
  std::shared_ptr<Stack> keep_present();

  // While the capture is paused, nothing is sampled. Any thread.
  void set_paused(bool paused) noexcept;

  struct Destination {
    schema::Writer& writer;
    schema::ProcessId process;
    std::function<int64_t(uint32_t)> widen_correlation_id;
    std::function<void(int64_t tid, std::string_view name)> suggest_thread_name;
  };
  // On the writer's thread, before each commit: stores the samples whose frames are resolved, without
  // waiting.
  void drain(const Destination& destination);
  // On the writer's thread, before a commit that may be the last: stores every sample. It waits at most
  // `patience_ms` for source lines; frames that are still unresolved keep their module and address.
  void drain_all(const Destination& destination, int patience_ms = 2000);

  // On the writer's thread: takes the stacks that may yet be referred to out of `unused`.
  void spare_kept(schema::UnusedRows& unused);

  // Ends sampling for good, without waiting. Any thread. What was sampled can still be drained.
  void stop() noexcept;

 private:
  class Parts;
  Parts* parts_;
};

}  // namespace gpuinject::inject
