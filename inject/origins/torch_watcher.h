// Observes a program's PyTorch: operators in sampled windows and during captures, and its allocator.
#pragma once

#include <atomic>
#include <unordered_set>

#include "inject/origins/operator_sampler.h"
#include "inject/origins/torch_thread.h"
#include "inject/tracer.h"

namespace gpuinject::inject {

// One for the process, never destroyed. Safe from any thread.
class TorchWatcher {
 public:
  // Null if the program has not loaded PyTorch. Throws if it is an unknown one.
  static TorchWatcher* start(Tracer& tracer, OriginLog& log, StackRecorder* stacks);

  void set_recording(bool on);
  void change_captures(int change);
  // Opens a window that is due. The last tick records the cost of one that is still open.
  void tick(bool last);
  // The origin of a launch or of a graph's node, if operators are being observed and it can be told. `kernel`
  // tells kernels apart, and is null for other work.
  bool describe(const void* kernel, Origin& origin);

 private:
  TorchWatcher(Tracer& tracer, OriginLog& log, TorchLibrary library, StackRecorder* stacks);
  static std::unique_ptr<char> on_start(const TorchCall& call);
  static void on_end(const TorchCall& call, void*);
  static void on_tensor(const schema::Tensor& tensor);
  void notice(uint64_t pair);
  void update();
  void account();

  Tracer& tracer_;
  OriginLog& log_;
  TorchObserver observer_;
  std::atomic<bool> observing_ = false;
  std::atomic<bool> recording_ = false;
  std::atomic<int64_t> cost_ns_ = 0;                         // of the present window
  std::array<std::atomic<uint64_t>, 16384> recent_pairs_{};  // some of pairs_, to be read without the lock

  std::mutex mutex_;
  OperatorSampler sampler_;
  std::unordered_set<uint64_t> pairs_;  // the kernels that a window has seen, each with the one before it
  bool sampling_ = false;
  int captures_ = 0;
  uint64_t handle_ = 0;
  int64_t opened_unix_ns_ = 0;
  int64_t launches_ = 0;
  int64_t cost_at_launch_ns_ = 0;
};

}  // namespace gpuinject::inject
