#include "analyze/analysis/places/user_code.h"

#include <fmt/core.h>

#include "analyze/analysis/knowledge/frame_origin.h"
#include "analyze/model/names/name_tree.h"

namespace gpuinject::analyze {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The function and its class, without template arguments and parameters.
std::string brief_function(const schema::Frame& frame) {
  if (frame.language != "native") return frame.function;
  NameTree name = parse_name(frame.function);
  if (name.empty()) return frame.function;
  if (name.back().text == "operator") name.pop_back();
  if (name.empty()) return frame.function;
  const std::string scope = name.size() > 1 ? std::string(name[name.size() - 2].text) + "::" : "";
  return scope + std::string(name.back().text);
}

// nvcc starts a kernel through a host function that has the kernel's name and line, and calls a stub.
bool is_kernel_shim(const schema::Frame& frame, const schema::Frame& callee) {
  if (callee.function.find("__device_stub_") == std::string::npos) return false;
  const NameTree name = parse_name(frame.function);
  const NameTree stub = parse_name(callee.function);
  if (name.empty() || stub.empty()) return false;
  const std::string_view kernel = name.back().text;
  return stub.back().text == fmt::format("__wrapper__device_stub_{}", kernel) ||
         stub.back().text.find(fmt::format("{}{}", kernel.size(), kernel)) != std::string_view::npos;
}

}  // namespace

std::string frame_label(const schema::Frame& frame) {
  std::string place(file_name(frame.file.empty() ? frame.module : frame.file));
  if (!frame.file.empty() && frame.line > 0) place += fmt::format(":{}", frame.line);
  if (frame.function.empty()) {
    if (!frame.file.empty() || frame.address == kUnknown) return place;
    return fmt::format("{}{}{:#x}", place, place.empty() ? "" : "+", frame.address);
  }
  return place.empty() ? brief_function(frame) : fmt::format("{} in {}", place, brief_function(frame));
}

std::vector<Index> first_user_frames(const Trace& trace) {
  std::vector<FrameOrigin> origins;
  origins.reserve(trace.frames.size());
  for (const schema::Frame& frame : trace.frames) origins.push_back(origin_of(frame));

  std::vector<Index> chosen;
  for (const StackNode& node : trace.stacks) {
    Index caller = node.caller;
    if (caller != kNone &&
        is_kernel_shim(trace.frames[trace.stacks[caller].frame], trace.frames[node.frame])) {
      caller = trace.stacks[caller].caller;
    }
    const Index outer = caller == kNone ? kNone : chosen[caller];
    const FrameOrigin origin = origins[node.frame];
    const bool is_better = origin != FrameOrigin::kPlatform && (outer == kNone || origin >= origins[outer]);
    chosen.push_back(is_better ? node.frame : outer);
  }
  return chosen;
}

}  // namespace gpuinject::analyze
