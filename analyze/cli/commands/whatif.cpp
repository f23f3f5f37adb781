#include <fmt/core.h>

#include "analyze/analysis/diagnosis/scenario.h"
#include "analyze/base/error.h"
#include "analyze/base/units.h"
#include "analyze/cli/command_parts.h"
#include "analyze/cli/typed_values.h"

namespace gpuinject::analyze {
namespace {

std::pair<std::string, double> parse_speed_up(const std::string& text) {
  constexpr double kDefaultFactor = 2;
  constexpr double kSmallestFactor = 0.001;
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return {text, kDefaultFactor};
  const std::optional<double> factor =
      parse_number(text.substr(equals + 1, text.size() - equals - (text.ends_with('x') ? 2 : 1)));
  if (!factor || *factor < kSmallestFactor) {
    throw UserError(
        fmt::format("--faster takes REGEX=FACTOR with a positive factor, such as gemm=2, not '{}'", text));
  }
  return {text.substr(0, equals), *factor};
}

Scenario parse_scenario(const Invocation& invocation) {
  Scenario scenario{.ranges_without_host_work = invocation.values("--no-host-work"),
                    .fixed_causes = invocation.values("--fix"),
                    .no_waits = invocation.has("--no-waits")};
  for (const std::string& text : invocation.values("--faster"))
    scenario.faster.push_back(parse_speed_up(text));
  return scenario;
}

}  // namespace

Command whatif_command() {
  return {.name = "whatif",
          .group = Group::kAnswers,
          .summary = "How long the program would take with something changed",
          .description =
              "Replays the timeline with the changes applied together, and shows the critical path. With no "
              "change, it "
              "tries the likely ones. Each option may be given several times.",
          .examples = {"gpuanalyze trace.db whatif", "gpuanalyze trace.db whatif --faster gemm=2",
                       "gpuanalyze trace.db whatif --no-host-work load_batch --fix tiny_launches"},
          .options = {{"--faster", "REGEX=FACTOR",
                       "Matching kernels and copies run so many times as fast; 2 without a factor"},
                      {"--no-host-work", "RANGE", "The host's own work in this NVTX range takes no time"},
                      {"--no-waits", "", "The host never waits for the GPU"},
                      {.name = "--fix",
                       .value = "CAUSE",
                       .help = "Apply the fix for a cause that summary can find",
                       .choices = cause_names()}},
          .run = [](const Invocation& invocation) {
            const Scenario scenario = parse_scenario(invocation);
            return prints([&](const Run& run, const Invocation&) { return whatif_report(run, scenario); })(
                invocation);
          }};
}

}  // namespace gpuinject::analyze
