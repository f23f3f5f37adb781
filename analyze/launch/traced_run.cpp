#include "analyze/launch/traced_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "analyze/base/scratch_folder.h"
#include "analyze/launch/library_path.h"
#include "schema/environment.h"
#include "schema/liveness.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;
using schema::variable;

std::string path_list(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

// Processes that change their folder still write beside the others.
std::string absolute_output(const Variables& settings) {
  const char* name = schema::kOutputVariable;
  std::string output = settings.contains(name) ? settings.at(name) : variable(name);
  if (output.empty()) output = schema::Settings{}.output;
  if (schema::expand_output_pattern(output).value_or("").starts_with('/')) return output;
  std::string folder;
  for (const char character : fs::current_path().string()) folder.append(character == '%' ? 2 : 1, character);
  return folder + "/" + output;
}

void add_loading_variables(Variables& variables, bool preload) {
  const std::string library = tracer_library_path();
  variables[schema::kCudaInjectionVariable] = library;
  variables[schema::kNvtxInjectionVariable] = library;
  // The loader splits its list at these characters.
  if (!preload || library.find_first_of(" :") != std::string::npos) return;
  variables["LD_PRELOAD"] = path_list(variable("LD_PRELOAD"), library);
  // Otherwise a program built with AddressSanitizer refuses to start behind any preloaded library.
  variables["ASAN_OPTIONS"] = path_list("verify_asan_link_order=0", variable("ASAN_OPTIONS"));
}

// Another run in the same folder may have moved a finished file aside meanwhile. Files from before `start`
// can have the same id, and are not this program's.
std::vector<fs::path> present_places(const fs::path& path, const std::string& run_id,
                                     fs::file_time_type start) {
  if (schema::run_id_of(path) == run_id) return {path};
  std::vector<fs::path> places;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    if (entry.path().extension() == path.extension() && entry.last_write_time(ignored) >= start &&
        schema::run_id_of(entry.path()) == run_id)
      places.push_back(entry.path());
  }
  return places;
}

std::vector<std::string> traces_in(const fs::path& manifest, fs::file_time_type start) {
  std::vector<std::string> traces;
  std::ifstream entries(manifest);
  for (std::string run_id, path; std::getline(entries, run_id, '\0') && std::getline(entries, path, '\0');) {
    for (const fs::path& place : present_places(path, run_id, start)) {
      if (std::find(traces.begin(), traces.end(), place.string()) == traces.end()) traces.push_back(place);
    }
  }
  return traces;
}

}  // namespace

TracedRun run_traced(const std::vector<std::string>& command, Variables settings, const TextSink& tell,
                     bool preload) {
  const auto start_program = [&](const Variables& variables) {
    const ProgramEnd end = run_program(command, variables);
    if (!end.why_not_started.empty()) tell(end.why_not_started);
    return TracedRun{end};
  };
  if (another_tool_is_injected()) {
    tell(
        fmt::format("nothing is traced, because another tool holds CUPTI: {0} names {1}. Run the two "
                    "tools one at a time, or unset {0}.",
                    schema::kCudaInjectionVariable, variable(schema::kCudaInjectionVariable)));
    return start_program({});
  }
  add_loading_variables(settings, preload);
  settings[schema::kOutputVariable] = absolute_output(settings);
  // Under a launcher each rank has a `run` of its own, and the launcher's job names the run.
  if (variable(schema::kRunVariable).empty() && !schema::launcher_run_key()) {
    settings.emplace(schema::kRunVariable, schema::new_run_name());
  }
  const TemporaryFolder folder;
  const fs::path manifest = folder.path() / "traces";
  std::ofstream(manifest).close();
  settings[schema::kManifestVariable] = manifest;
  std::error_code ignored;
  const fs::file_time_type start = fs::last_write_time(manifest, ignored);

  TracedRun run = start_program(settings);
  run.traces = traces_in(manifest, start);
  if (run.end.why_not_started.empty() && run.traces.empty()) {
    tell(
        "there is no trace: no process on this machine both used a GPU and could write one. If the "
        "program does use the GPU, run 'gpuanalyze doctor'.");
  }
  return run;
}

}  // namespace gpuinject::analyze
