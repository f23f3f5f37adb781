// Records where launches and the nodes of graphs come from. The session drives it with CUPTI's callbacks.
#pragma once

#include <atomic>

#include "inject/origins/graph_nodes.h"
#include "inject/origins/torch_watcher.h"

namespace gpuinject::inject {

// What a CUDA function has to do with origins.
enum class OriginRole : uint8_t {
  kNone,
  kLaunchesKernel,
  kSubmitsWork,
  kBeginsCapture,
  kEndsCapture,
  kCopiesGraph
};

// One for the process, never destroyed.
class OriginRecorder {
 public:
  static constexpr CUpti_CallbackId kResourceCallbacks[] = {
      CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
      CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED,
      CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING};

  // `stacks` is null where none are taken.
  OriginRecorder(Tracer& tracer, const Cupti& cupti, StackRecorder* stacks);

  bool follows_graphs() const;
  OriginRole role_of(std::string_view function) const;
  void on_call(OriginRole role, const CUpti_CallbackData& call);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void set_recording(bool on);
  // A few times a second, from one thread.
  void tick(bool last);
  OriginLog& log() { return log_; }

 private:
  struct ThreadState;

  void look_for_torch();
  OriginPointer describe_launch(ThreadState& thread, bool is_node);

  Tracer& tracer_;
  const Cupti& cupti_;
  StackRecorder* const stacks_;
  OriginLog log_;
  GraphNodes nodes_;
  std::atomic<bool> recording_ = false;
  std::atomic<TorchWatcher*> torch_ = nullptr;
  bool may_get_torch_ = true;
};

}  // namespace gpuinject::inject
