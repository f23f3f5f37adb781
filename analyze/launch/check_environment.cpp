#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "analyze/base/suggest.h"
#include "analyze/launch/library_path.h"
#include "analyze/launch/setup_checks.h"
#include "analyze/render/render.h"
#include "schema/environment.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;
using schema::variable;
using Status = SetupCheck::Status;

void check_settings(std::vector<SetupCheck>& checks) {
  std::vector<std::string> known{schema::kManifestVariable};
  for (const schema::Setting& setting : schema::all_settings()) {
    known.emplace_back(setting.variable);
    const std::string value = variable(setting.variable);
    if (const auto problem = value.empty() ? std::nullopt : schema::setting_problem(setting, value)) {
      checks.push_back(
          {"variables", Status::kProblem, fmt::format("{} would be ignored.", setting.variable), *problem});
    }
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!name.starts_with("GPUINJECT_") || std::find(known.begin(), known.end(), name) != known.end())
      continue;
    checks.push_back({"variables", Status::kWarning, name + " is not a setting of the tracer.",
                      "'gpuanalyze run --help' lists the settings." + did_you_mean(name, known)});
  }
}

void check_injection(std::vector<SetupCheck>& checks) {
  const std::string cuda = variable(schema::kCudaInjectionVariable);
  const std::string nvtx = variable(schema::kNvtxInjectionVariable);
  if (another_tool_is_injected()) {
    checks.push_back({"variables", Status::kProblem,
                      fmt::format("{} names another tool: {}", schema::kCudaInjectionVariable, cuda),
                      "Unset it. CUPTI serves one tool at a time."});
  } else if (!cuda.empty() && (!cuda.starts_with('/') || access(cuda.c_str(), R_OK) != 0)) {
    checks.push_back(
        {"variables", Status::kProblem,
         fmt::format("{} is not the full path of a file: {}", schema::kCudaInjectionVariable, cuda),
         "The driver skips a library that it cannot find. Set it to $(gpuanalyze --library-path)."});
  }
  if (!nvtx.empty() && fs::path(nvtx).filename() != "libgpuinject.so") {
    checks.push_back({"variables", Status::kWarning,
                      fmt::format("{} sends NVTX ranges to {}", schema::kNvtxInjectionVariable, nvtx),
                      "Unset it, or use 'gpuanalyze run'."});
  }
}

}  // namespace

SetupCheck check_output_folder() {
  std::vector<std::string> reported_elsewhere;
  const schema::Settings settings = schema::settings_from_environment(reported_elsewhere);
  fs::path folder = fs::absolute(schema::expand_output_pattern(settings.output).value_or("."));
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) folder = folder.parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();

  // Only trying tells: permissions, quotas and read-only mounts can each refuse.
  std::string probe = folder / ".gpuanalyze-XXXXXX";
  const int descriptor = mkstemp(probe.data());
  const bool writable = descriptor >= 0 && write(descriptor, "x", 1) == 1;
  const std::string failure = std::strerror(errno);
  if (descriptor >= 0 && close(descriptor) == 0) unlink(probe.c_str());
  const std::string remedy = "Set GPUINJECT_OUTPUT, or give 'run' -o, to write the trace elsewhere.";
  if (!writable)
    return {"output", Status::kProblem, fmt::format("{} cannot be written: {}", folder.string(), failure),
            remedy};

  constexpr uintmax_t kComfortableBytes = 100'000'000;
  const uintmax_t free_bytes = fs::space(folder, ignored).available;
  const std::string finding =
      fmt::format("{} has {} free", folder.string(), format_value(free_bytes, Unit::kBytes));
  if (free_bytes < kComfortableBytes) return {"output", Status::kWarning, finding, remedy};
  if (schema::is_on_network(folder)) {
    return {"output", Status::kWarning,
            finding + ", on a network: a trace there can be read only once it has ended", remedy};
  }
  return {"output", Status::kOk, finding};
}

std::vector<SetupCheck> check_variables() {
  std::vector<SetupCheck> checks;
  check_injection(checks);
  check_settings(checks);
  const std::string blocking = variable("CUDA_LAUNCH_BLOCKING");
  if (!blocking.empty() && blocking != "0") {
    checks.push_back({"variables", Status::kWarning,
                      "CUDA_LAUNCH_BLOCKING makes every launch wait for its kernel.",
                      "Unset it, or the trace shows waits that the program does not otherwise have."});
  }
  if (checks.empty()) checks.push_back({"variables", Status::kOk, "None is in the way"});
  return checks;
}

}  // namespace gpuinject::analyze
