#include "analyze/reports/redaction/redacted_frames.h"

#include <vector>

#include "analyze/analysis/knowledge/frame_origin.h"
#include "analyze/analysis/knowledge/program_facts.h"

namespace gpuinject::analyze {
namespace {

// Where a library's own folders begin, when it is installed and when it is run from a checkout.
constexpr std::string_view kLibraryRoots[] = {"/site-packages/",     "/dist-packages/", "/torch/nn/",
                                              "/torch/autograd/",    "/torch/optim/",   "/torch/utils/",
                                              "/torch/distributed/", "/torch/_",        "/jax/_src/"};
// Between them, these give a file any origin.
constexpr std::string_view kStandInFolders[] = {"", "/code/", "/usr/lib/", "/lib/python3/",
                                                "/site-packages/package/"};

bool is_library(const schema::Frame& frame) { return origin_of(frame) <= FrameOrigin::kPackage; }

// What may stand for a path, the best first.
std::vector<std::string> stand_ins_for(const std::string& path, bool of_library) {
  if (path.empty()) return {""};
  std::vector<std::string> paths;
  // Generated code can have its text in place of a file's name.
  const bool is_text = path.find_first_of("\n\"") != std::string::npos;
  if (of_library && !is_text) {
    for (const std::string_view root : kLibraryRoots) {
      if (const size_t start = path.rfind(root); start != std::string::npos)
        paths.push_back(path.substr(start));
    }
    // torch.profiler gives the path of an installed file from its package on.
    const std::string package = path.substr(0, path.find('/') + 1);
    if (!package.empty() && is_library({.language = "python", .file = package + "file.py"}))
      paths.push_back(path);
  }
  const std::string name = is_text ? "generated" : path.substr(path.rfind('/') + 1);
  for (const std::string_view folder : kStandInFolders) paths.push_back(std::string(folder) + name);
  return paths;
}

// Some waits are known only by the text of their line, so such a line keeps its kind of call.
std::string stand_in_for_line(schema::Frame frame) {
  if (frame.source_line.empty()) return "";
  const Activities activities = activities_of(frame);
  for (const char* line : {"", "….acquire(…)", "time.sleep(…)", "….Allreduce(…)"}) {
    frame.source_line = line;
    if (activities_of(frame) == activities) return line;
  }
  return "";
}

}  // namespace

schema::Frame without_user_folders(schema::Frame frame) {
  frame.source_line = stand_in_for_line(frame);
  const FrameOrigin origin = origin_of(frame);
  const std::vector<std::string> files = stand_ins_for(frame.file, is_library(frame));
  const std::vector<std::string> modules = stand_ins_for(frame.module, false);
  for (const std::string& module : modules) {
    frame.module = module;
    for (const std::string& file : files) {
      frame.file = file;
      if (origin_of(frame) == origin) return frame;
    }
  }
  return frame;
}

}  // namespace gpuinject::analyze
