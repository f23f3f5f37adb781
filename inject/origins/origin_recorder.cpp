#include "inject/origins/origin_recorder.h"

#include <utility>

#include "inject/nvtx/annotations.h"
#include "inject/origins/xla.h"
#include "inject/support/per_thread.h"

namespace gpuinject::inject {

struct OriginRecorder::ThreadState {
  // A runtime call makes a driver call with the same id, and a captured call is described as its node.
  uint32_t open_call = 0;
  uint32_t described_call = 0;
  const char* kernel = nullptr;
  int open_graph_copies = 0;
  std::vector<CUgraphNode> clones;
  schema::IntegersMap<2, OriginPointer> xla_origins;
};

OriginRecorder::OriginRecorder(Tracer& tracer, const Cupti& cupti, StackRecorder* stacks)
    : tracer_(tracer), cupti_(cupti), stacks_(stacks), log_(tracer.origin_unix_ns), nodes_(cupti, log_) {
  look_for_torch();
}

void OriginRecorder::look_for_torch() {
  try {
    torch_ = TorchWatcher::start(tracer_, log_, stacks_);
    may_get_torch_ = torch_ == nullptr;
  } catch (const std::runtime_error& unknown) {
    tracer_.queue.note("unknown_pytorch", unknown.what());
    may_get_torch_ = false;
  }
}

void OriginRecorder::tick(bool last) {
  if (may_get_torch_ && !last) {
    look_for_torch();
    if (torch_ != nullptr) set_recording(recording_);
  }
  if (TorchWatcher* torch = torch_) torch->tick(last);
}

void OriginRecorder::set_recording(bool on) {
  recording_ = on;
  if (TorchWatcher* torch = torch_) torch->set_recording(on);
}

bool OriginRecorder::follows_graphs() const {
  return cupti_.get_graph_node_id != nullptr && tracer_.settings.graphs != schema::Graphs::kWhole;
}

OriginRole OriginRecorder::role_of(std::string_view function) const {
  function.remove_prefix(function.starts_with("cuda") ? 4 : 2);
  if (function.starts_with("Launch") && function.find("Kernel") != std::string_view::npos)
    return OriginRole::kLaunchesKernel;
  if (function.starts_with("Memcpy") || function.starts_with("Memset")) return OriginRole::kSubmitsWork;
  if (!follows_graphs()) return OriginRole::kNone;
  if (function.starts_with("StreamBeginCapture")) return OriginRole::kBeginsCapture;
  if (function == "StreamEndCapture") return OriginRole::kEndsCapture;
  const bool copies = function.starts_with("GraphInstantiate") || function == "GraphClone" ||
                      function == "GraphAddChildGraphNode";
  return copies ? OriginRole::kCopiesGraph : OriginRole::kNone;
}

// Null where nothing is known of it.
OriginPointer OriginRecorder::describe_launch(ThreadState& thread, bool is_node) {
  constexpr size_t kMostXlaOrigins = 20'000;
  static OpenRanges& none = *new OpenRanges;
  OpenRanges& ranges = nvtx::open_ranges() != nullptr ? *nvtx::open_ranges() : none;
  const OpenRanges::Range* instruction = xla_instruction(ranges);
  const bool has_messages = ranges.has_messages() && thread.kernel != nullptr &&
                            std::string_view(thread.kernel).find("nccl") != std::string_view::npos;
  TorchWatcher* torch = torch_.load(std::memory_order_acquire);
  if (instruction == nullptr && torch == nullptr && !has_messages && !is_node) return nullptr;

  Origin origin;
  if (instruction != nullptr) {
    if (thread.xla_origins.size() >= kMostXlaOrigins) thread.xla_origins.clear();
    OriginPointer& known =
        thread.xla_origins[{reinterpret_cast<int64_t>(instruction->payload.sources),
                            static_cast<int64_t>(std::hash<std::string>{}(instruction->name)) ^
                                reinterpret_cast<int64_t>(instruction->payload.called_hlo)}];
    if (!known) {
      const PythonStack traced = describe_xla(ranges, *instruction, origin);
      if (stacks_ != nullptr) origin.stack = stacks_->keep(traced);
      known = std::make_shared<Origin>(origin);
    }
    if (!has_messages && !is_node) return known;
    origin = *known;
  } else if (!(torch != nullptr && torch->describe(thread.kernel, origin)) && !has_messages && !is_node) {
    return nullptr;
  }
  if (has_messages) ranges.take_messages(origin);
  if (is_node) {
    for (const OpenRanges::Range& range : ranges.all())
      (origin.ranges += origin.ranges.empty() ? "" : "\n") += range.name;
    if (!origin.stack && stacks_ != nullptr) origin.stack = stacks_->keep_present();
  }
  return std::make_shared<Origin>(std::move(origin));
}

void OriginRecorder::on_call(OriginRole role, const CUpti_CallbackData& call) {
  ThreadState& thread = per_thread<ThreadState>();
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (role == OriginRole::kCopiesGraph) {
    thread.open_graph_copies += entering ? 1 : -1;
    if (thread.open_graph_copies == 0) thread.clones = {};
  } else if (role == OriginRole::kBeginsCapture || role == OriginRole::kEndsCapture) {
    TorchWatcher* torch = torch_;
    if (entering || torch == nullptr) return;
    if (role == OriginRole::kEndsCapture) return torch->change_captures(-1);
    if (*static_cast<const int*>(call.functionReturnValue) == 0) torch->change_captures(1);
  } else if (entering) {
    thread.kernel = role == OriginRole::kLaunchesKernel ? call.symbolName : nullptr;
    thread.open_call = call.correlationId;
  } else {
    if (std::exchange(thread.described_call, call.correlationId) != call.correlationId &&
        recording_.load(std::memory_order_relaxed)) {
      if (OriginPointer origin = describe_launch(thread, false))
        log_.add(schema::CallOrigin{.correlation_id = call.correlationId}, std::move(origin));
    }
    thread.kernel = nullptr;
  }
}

void OriginRecorder::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  ThreadState& thread = per_thread<ThreadState>();
  const auto& graph = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && thread.open_graph_copies == 0) {
    thread.described_call = thread.open_call;
    nodes_.created(graph.node, describe_launch(thread, true));
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    nodes_.cloned(graph.node, graph.originalNode);
    if (thread.open_graph_copies > 0) thread.clones.push_back(graph.node);
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) {
    nodes_.instantiated(thread.clones);
  } else if (id == CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED) {
    nodes_.updated(graph.originalNode, graph.node);
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
    nodes_.destroyed(graph.node);
  }
}

}  // namespace gpuinject::inject
