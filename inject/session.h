// Tracing in a process that has started CUDA: attaches to CUPTI, starts the threads and answers
// callbacks.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "inject/cost/cost_log.h"
#include "inject/cupti/buffers.h"
#include "inject/cupti/coverage.h"
#include "inject/cupti/flusher.h"
#include "inject/cupti/graph_switch.h"
#include "inject/hardware/gpu_monitor.h"
#include "inject/life/ending.h"
#include "inject/origins/origin_recorder.h"
#include "inject/stacks/stack_recorder.h"
#include "inject/store/writer_thread.h"
#include "inject/tracer.h"
#include "inject/waits/wait_watcher.h"

namespace gpuinject::inject {

// Never destroyed, and CUPTI is never finalised: both crash programs that are still using CUDA as they exit.
class Session {
 public:
  // Only the first call does anything.
  static void start();
  // True if there was a session.
  static bool abandon_after_fork();
  // Null unless this very process has a session. Safe in a signal handler and after vfork.
  static Ending* ending();
  // Null unless CUPTI may be called.
  static const Cupti* attached_cupti();

 private:
  // What the callback does for an API function.
  enum class Action : uint8_t { kNone, kTakeStack, kTakeLaunchStack, kFlush, kStartCapture, kStopCapture };
  struct Hooks {
    Action action = Action::kNone;
    WaitFunction wait;
    GraphRole graph = GraphRole::kNone;
    OriginRole origin = OriginRole::kNone;
  };

  Session(Tracer& tracer, Cupti cupti);
  void post_facts();
  void attach();
  void subscribe();
  Action action_for(std::string_view function) const;
  Hooks hooks_for(const ApiFunction& function) const;
  void hook_calls(bool only_rare);
  void enable_callbacks();
  void set_recording(bool on);
  uint32_t mark_edge(bool on);
  bool needs_hooks(OriginRole role, const CUpti_CallbackData& call);
  void decline(const CannotTrace& reason);

  static void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_call(size_t slot, const CUpti_CallbackData& call);
  void run_hooks(size_t slot, const CUpti_CallbackData& call);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData* resource);
  void on_state(CUpti_CallbackId id, const CUpti_StateData& state);

  Tracer& tracer_;
  const pid_t pid_;
  const Cupti cupti_;
  Ending ending_;
  CuptiBuffers buffers_;
  WriterThread writer_;
  Flusher flusher_;
  GraphSwitch graphs_;
  WaitWatcher waits_;
  CostLog costs_;
  GpuMonitor gpus_;
  std::optional<Coverage> coverage_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  StackRecorder* stacks_ = nullptr;
  OriginRecorder* origins_ = nullptr;
  std::vector<Hooks> hooks_;  // by slot_of()
  bool hooks_all_calls_ = false;
  std::atomic<bool> dormant_ = false;
  std::atomic<int> graph_captures_ = 0;
};

}  // namespace gpuinject::inject
