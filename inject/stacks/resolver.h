#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "inject/stacks/debug_info.h"
#include "inject/stacks/installed_packages.h"
#include "inject/stacks/module_file.h"
#include "inject/stacks/sample_queue.h"
#include "inject/stacks/source_text.h"

namespace gpuinject::inject {

// Turns addresses into functions, files and lines. It can take seconds, so it has a thread of its own.
class Resolver {
 public:
  Resolver();

  void resolve(std::span<const std::shared_ptr<Stack>> stacks);

  // What is known of a stack without reading any file.
  static ResolvedFrames bare_frames(const Stack& stack);

 private:
  using Addresses = std::set<uintptr_t>;

  void resolve_in_module(const Module& module, const Addresses& addresses);
  void resolve_generated(const Addresses& addresses);
  const DebugInfo* debug_info(const Module& module, const ModuleFile& file);
  void add(const NativeFrame& native, const CodePlace& place, bool inlined, int64_t built_ns);
  std::shared_ptr<const schema::Frame> python_frame(const PythonFrame& frame);

  const int64_t process_start_ns_;
  SourceText source_;
  InstalledPackages packages_;
  std::map<const Module*, std::optional<DebugInfo>> debug_info_;
  uint64_t debug_bytes_ = 0;
  std::map<std::pair<const Module*, uintptr_t>, ResolvedFrames> native_frames_;
  std::map<std::tuple<int, std::string, std::string>, std::shared_ptr<const schema::Frame>> python_frames_;
};

}  // namespace gpuinject::inject
