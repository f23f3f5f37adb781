#include "analyze/sources/import_target.h"

#include <utility>

namespace gpuinject::analyze {

using schema::kUnknown;

void finish_process(schema::Writer& writer, ImportedProcess& process, std::string_view damage) {
  process.record.complete = damage.empty();
  process.record.ending = damage.empty() ? "imported" : "cut short";
  writer.catalog().update_process(process.id, process.record);
  if (damage.empty()) return;
  writer.add(schema::Note{.process = process.id, .code = "cut_short", .message = damage});
  // From where either the calls or the kernels stop, their absence must not be read as idleness.
  const int64_t hole_ns = std::clamp(std::min(process.last_call_ns, process.last_kernel_ns),
                                     process.record.start_ns, process.record.end_ns);
  writer.add(schema::Loss{
      .process = process.id, .kind = "cut_short", .detail = "the rest of the file", .start_ns = hole_ns});
}

schema::StreamId StreamCatalog::stream(schema::ProcessId process, int64_t device, int64_t context,
                                       int64_t stream) {
  const std::array key{static_cast<int64_t>(process), device, context, stream};
  if (const auto found = streams_.find(key); found != streams_.end()) return found->second;
  // Made-up ids lie above CUPTI's, which have 32 bits.
  const int64_t context_of_device = ((device & UINT16_MAX) + 1) << 32 | (context & UINT32_MAX);
  if (device != kUnknown) {
    const int64_t first_device = context_devices_.try_emplace({key[0], context}, device).first->second;
    if (first_device != device) context = context_of_device;
  }
  return streams_[key] = catalog_.stream(process, device, context == kUnknown ? 0 : context, stream);
}

void set_graph(schema::GpuWork& work, int64_t graph, int64_t node_id) {
  work.graph = positive_or_unknown(graph > 0 ? graph : node_id >> 32);
  if (node_id > 0) work.graph_node = node_id & UINT32_MAX;
}

std::string folded(std::string_view name) {
  std::string result;
  for (const char character : name) {
    if (character >= 'A' && character <= 'Z') result += static_cast<char>(character - 'A' + 'a');
    if ((character >= 'a' && character <= 'z') || (character >= '0' && character <= '9')) result += character;
  }
  return result;
}

schema::OverheadKind overhead_kind_named(std::string_view name) {
  using enum schema::OverheadKind;
  constexpr std::pair<std::string_view, schema::OverheadKind> kWords[] = {
      {"moduleloading", kModuleLoading},
      {"functionloading", kFunctionLoading},
      {"commandbufferfull", kCommandBufferFull},
      {"compil", kCompiler},
      {"jit", kCompiler},
      {"cupti", kTracer},
      {"profiling", kTracer},
      {"buffer", kTracer},
      {"instrumentation", kTracer},
      {"resource", kTracer}};
  const std::string text = folded(name);
  for (const auto& [word, kind] : kWords) {
    if (text.find(word) != std::string::npos) return kind;
  }
  return kOther;
}

}  // namespace gpuinject::analyze
