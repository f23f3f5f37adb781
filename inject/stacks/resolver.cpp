#include "inject/stacks/resolver.h"

#include <filesystem>

#include "inject/stacks/jit_symbols.h"
#include "inject/stacks/this_process.h"
#include "schema/demangle.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kMostFramesKept = 20'000;
constexpr uint64_t kMostDebugBytes = uint64_t{512} << 20;
constexpr size_t kLongestFunction = 1024;

schema::Frame bare_frame(const NativeFrame& frame) {
  if (!frame.module) return {.language = "jit", .address = static_cast<int64_t>(frame.address)};
  return {.language = "native",
          .module = frame.module->path,
          .build_id = frame.module->build_id,
          .address = static_cast<int64_t>(frame.address - frame.module->bias)};
}

schema::Frame bare_frame(const PythonFrame& frame) {
  return {.language = "python",
          .function = std::string(frame.function),
          .file = std::string(frame.file),
          .line = frame.line > 0 ? frame.line : schema::kUnknown};
}

}  // namespace

Resolver::Resolver() : process_start_ns_(process_start_ns() + kStartTimeErrorNs) {}

ResolvedFrames Resolver::bare_frames(const Stack& stack) {
  ResolvedFrames frames;
  for (const NativeFrame& frame : *stack.native)
    frames.push_back(std::make_shared<schema::Frame>(bare_frame(frame)));
  for (const PythonFrame& frame : stack.python.frames()) {
    frames.push_back(std::make_shared<schema::Frame>(bare_frame(frame)));
  }
  return frames;
}

void Resolver::resolve(std::span<const std::shared_ptr<Stack>> stacks) {
  if (native_frames_.size() > kMostFramesKept) native_frames_.clear();
  if (python_frames_.size() > kMostFramesKept) python_frames_.clear();
  // Generated code can be replaced, so what an earlier batch found of it is not used.
  native_frames_.erase(native_frames_.begin(), native_frames_.upper_bound({nullptr, UINTPTR_MAX}));

  std::map<const Module*, Addresses> unknown;
  for (const auto& stack : stacks) {
    for (const NativeFrame& frame : *stack->native) {
      if (!native_frames_.contains({frame.module, frame.address}))
        unknown[frame.module].insert(frame.address);
    }
  }
  for (const auto& [module, addresses] : unknown) {
    module ? resolve_in_module(*module, addresses) : resolve_generated(addresses);
  }
  for (const auto& stack : stacks) {
    for (const NativeFrame& frame : *stack->native) {
      const ResolvedFrames& frames = native_frames_.at({frame.module, frame.address});
      stack->frames.insert(stack->frames.end(), frames.begin(), frames.end());
    }
    for (const PythonFrame& frame : stack->python.frames()) stack->frames.push_back(python_frame(frame));
    stack->resolved = true;
  }
}

void Resolver::resolve_in_module(const Module& module, const Addresses& addresses) {
  std::map<uintptr_t, std::string> symbols;
  for (const uintptr_t address : addresses) symbols[address - module.bias];
  const std::unique_ptr<ModuleFile> file = ModuleFile::open(module);
  if (file) file->name_functions(symbols);
  const DebugInfo* debug = file ? debug_info(module, *file) : nullptr;

  for (const auto& [offset, symbol] : symbols) {
    std::vector<CodePlace> places = debug ? debug->places(offset) : std::vector<CodePlace>();
    if (places.empty()) places.emplace_back();
    if (places.back().function.empty()) places.back().function = symbol;
    for (const CodePlace& place : places) {
      add({offset + module.bias, &module}, place, &place != &places.back(),
          file ? file->file().modified_ns() : 0);
    }
  }
}

void Resolver::resolve_generated(const Addresses& addresses) {
  std::map<uintptr_t, CodePlace> places;
  for (const uintptr_t address : addresses) places[address];
  describe_generated_code(places);
  for (const auto& [address, place] : places) add({address}, place, false, process_start_ns_);
}

const DebugInfo* Resolver::debug_info(const Module& module, const ModuleFile& file) {
  const auto [entry, is_new] = debug_info_.try_emplace(&module);
  std::optional<DebugInfo>& debug = entry->second;
  const uint64_t bytes = is_new ? file.debug_bytes(module.path) : 0;
  if (bytes > 0 && bytes <= kMostDebugBytes - debug_bytes_) {
    debug_bytes_ += bytes;
    debug.emplace(file.file());
  }
  return debug ? &*debug : nullptr;
}

void Resolver::add(const NativeFrame& native, const CodePlace& place, bool inlined, int64_t built_ns) {
  auto frame = std::make_shared<schema::Frame>(bare_frame(native));
  frame->function = schema::demangle(place.function).substr(0, kLongestFunction);
  frame->inlined = inlined;
  if (place.line > 0 && !place.file.empty()) {
    frame->file = std::filesystem::path(place.file).lexically_normal();
    frame->line = place.line;
    frame->source_line = source_.line(place.file, place.line, built_ns);
  }
  native_frames_[{native.module, native.address}].push_back(std::move(frame));
}

std::shared_ptr<const schema::Frame> Resolver::python_frame(const PythonFrame& frame) {
  auto& known = python_frames_[{frame.line, std::string(frame.file), std::string(frame.function)}];
  if (!known) {
    schema::Frame resolved = bare_frame(frame);
    resolved.module = packages_.package_of(resolved.file);
    resolved.source_line = source_.line(resolved.file, frame.line, process_start_ns_);
    known = std::make_shared<schema::Frame>(std::move(resolved));
  }
  return known;
}

}  // namespace gpuinject::inject
