#include "analyze/places/user_code.h"

#include <fmt/core.h>

namespace gpuinject::analyze {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_users(const schema::Frame& frame) {
  constexpr std::string_view kLibraryPaths[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                                "/usr/include/",   "/usr/lib/",       "/usr/local/cuda",
                                                "<frozen ",        "tmpxft_"};
  const auto in_library = [&](std::string_view part) {
    return frame.file.find(part) != std::string::npos || frame.module.find(part) != std::string::npos;
  };
  return !frame.file.empty() && std::none_of(std::begin(kLibraryPaths), std::end(kLibraryPaths), in_library);
}

}  // namespace

std::string frame_label(const schema::Frame& frame) {
  const std::string_view function = std::string_view(frame.function).substr(0, frame.function.find('(', 1));
  std::string place(file_name(frame.file.empty() ? frame.module : frame.file));
  if (!frame.file.empty() && frame.line > 0) place += fmt::format(":{}", frame.line);
  return function.empty() ? place : fmt::format("{} in {}", place, function);
}

std::vector<Index> first_user_frames(const Trace& trace) {
  std::vector<Index> frames;
  for (const StackNode& node : trace.stacks) {
    frames.push_back(is_users(trace.frames[node.frame]) ? node.frame
                     : node.caller == kNone             ? kNone
                                                        : frames[node.caller]);
  }
  return frames;
}

}  // namespace gpuinject::analyze
