#include "analyze/analysis/knowledge/program_facts.h"

#include <map>

#include "analyze/analysis/knowledge/frame_origin.h"

namespace gpuinject::analyze {
namespace {

bool path_ends_in(Patterns patterns, std::string_view path) {
  for (size_t start = 0; !patterns.empty(); start = path.find('/', start) + 1) {
    if (matches(patterns, path.substr(start))) return true;
    if (path.find('/', start) == std::string_view::npos) break;
  }
  return false;
}

struct FileFacts {
  uint32_t libraries = 0;
  std::vector<const FrameRule*> rules;
};

uint32_t bit_of(const Library& library) { return 1U << (&library - libraries().data()); }

FileFacts read_path(std::string_view path) {
  FileFacts facts;
  for (const Library& library : libraries()) {
    if (path_ends_in(library.files, path)) facts.libraries |= bit_of(library);
    for (const FrameRule& rule : library.frames) {
      if (path_ends_in(rule.file, path)) facts.rules.push_back(&rule);
    }
  }
  return facts;
}

// Without the environment's own folders, which are often named for a framework.
std::string_view path_of(const schema::Frame& frame) {
  const std::string_view path = frame.language == "native" ? frame.module : frame.file;
  for (const std::string_view mark : {"-packages/", "/lib/python3"}) {
    if (const size_t at = path.rfind(mark); at != std::string_view::npos)
      return path.substr(at + mark.size());
  }
  return frame.language == "native" ? path.substr(path.rfind('/') + 1) : path;
}

Activities apply_rules(const FileFacts& file, const schema::Frame& frame) {
  Activities activities = 0;
  for (const FrameRule* rule : file.rules)
    activities |= matches(rule->function, frame.function) && matches(rule->line, frame.source_line)
                      ? rule->activities
                      : 0;
  return activities;
}

}  // namespace

Activities activities_of(const schema::Frame& frame) { return apply_rules(read_path(path_of(frame)), frame); }

ProgramFacts::ProgramFacts(const Trace& trace) : kernels_(facts_of_kernels(trace)) {
  for (const KernelFacts& kernel : kernels_)
    libraries_of_kernels_ |= kernel.library != nullptr ? bit_of(*kernel.library) : 0;

  std::map<std::string_view, FileFacts> files;
  for (const schema::Frame& frame : trace.frames) {
    const auto [file, is_new] = files.try_emplace(path_of(frame));
    if (is_new) file->second = read_path(file->first);
    const Activities activities = apply_rules(file->second, frame);
    in_any_frame_ |= activities;
    const bool is_library = file->second.libraries != 0 && origin_of(frame) <= FrameOrigin::kPackage;
    frames_.push_back({activities, is_library ? file->second.libraries : 0});
    libraries_of_frames_ |= frames_.back().libraries;
  }
  for (const StackNode& node : trace.stacks) {
    StackFacts facts = node.caller == kNone ? StackFacts{} : stacks_[node.caller];
    facts.activities |= frames_[node.frame].activities;
    facts.libraries |= frames_[node.frame].libraries;
    stacks_.push_back(facts);
  }
  for (const RangeName& range : trace.range_names) {
    Activities& activities = ranges_.emplace_back();
    for (const Library& library : libraries()) {
      for (const RangeRule& rule : library.ranges) {
        if (!matches(rule.name, range.name)) continue;
        activities |= rule.activities;
        in_any_range_ |= rule.activities;
        libraries_of_frames_ |= bit_of(library);
      }
    }
  }
  for (const Library& library : libraries()) {
    const bool is_used = ((libraries_of_kernels_ | libraries_of_frames_) & bit_of(library)) != 0;
    if (is_used && memory_cache_ == nullptr && !library.shows_cache.empty()) memory_cache_ = &library;
  }
}

std::string ProgramFacts::advice(std::initializer_list<std::string_view> topics, Index stack) const {
  const uint32_t plain = bit_of(libraries().back());
  const uint32_t on_stack = stack == kNone ? 0 : stacks_[stack].libraries;
  const uint32_t elsewhere = on_stack != 0 ? 0 : libraries_of_kernels_ & ~plain;
  for (const uint32_t chosen : {on_stack, elsewhere, on_stack != 0 ? 0 : libraries_of_frames_, plain}) {
    for (const std::string_view topic : topics) {
      for (const Library& library : libraries()) {
        const auto found = std::ranges::find(library.advice, topic, &Advice::topic);
        if ((chosen & bit_of(library)) != 0 && found != library.advice.end()) return std::string(found->text);
      }
    }
  }
  return {};
}

}  // namespace gpuinject::analyze
