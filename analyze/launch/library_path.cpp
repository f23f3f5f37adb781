#include "analyze/launch/library_path.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/error.h"
#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libgpuinject.so";

}  // namespace

std::string tracer_library_path() {
  std::error_code error;
  const fs::path folder = fs::read_symlink("/proc/self/exe", error).parent_path();
  for (const fs::path& place : {folder, folder.parent_path() / "lib", folder.parent_path() / "lib64"}) {
    if (fs::is_regular_file(place / kLibrary, error)) return place / kLibrary;
  }
  throw UserError(
      fmt::format("{} is not in {}, nor in ../lib or ../lib64 from there. Copy it to one of them, or "
                  "build it with 'cmake --preset default && cmake --build build'.",
                  kLibrary, folder.string()));
}

bool another_tool_is_injected() {
  const fs::path injected = schema::variable(schema::kCudaInjectionVariable);
  return !injected.empty() && injected.filename() != kLibrary;
}

}  // namespace gpuinject::analyze
