#include <fmt/core.h>

#include <sstream>

#include "analyze/base/error.h"
#include "analyze/cli/command_parts.h"
#include "analyze/launch/killing_signal.h"
#include "analyze/launch/traced_run.h"
#include "schema/environment.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

bool is_switch(const schema::Setting& setting) { return std::string_view(setting.values) == "off|on"; }

Option option_for(const schema::Setting& setting) {
  Option option{.name = setting.flag,
                .value = is_switch(setting) ? "" : setting.values,
                .help = fmt::format("{} ({})", setting.help, setting.variable)};
  if (setting.variable == std::string_view(schema::kOutputVariable)) option.short_name = "-o";
  std::istringstream values(option.value.find('|') != std::string::npos ? option.value : "");
  for (std::string value; std::getline(values, value, '|');) option.suggestions.push_back(value);
  return option;
}

Variables settings_from(const Invocation& invocation) {
  Variables settings;
  std::vector<std::string> told_by_the_tracer;
  schema::Settings chosen = schema::settings_from_environment(told_by_the_tracer);
  for (const schema::Setting& setting : schema::all_settings()) {
    if (!invocation.has(setting.flag)) continue;
    const std::string value = is_switch(setting) ? "on" : invocation.value(setting.flag);
    if (const auto problem = schema::setting_problem(setting, value)) {
      throw UserError(fmt::format("{}: {}", setting.flag, *problem));
    }
    settings[setting.variable] = value;
    setting.apply(value, chosen);
  }
  if (const auto conflict = schema::settings_conflict(chosen)) throw UserError(*conflict);
  return settings;
}

// A failure here must not take the place of the program's exit status.
void summarise(const std::vector<std::string>& paths) {
  try {
    const TraceFiles files = open_runs_of(paths);
    print_messages(files.notices);
    const Trace trace = open_trace(files);
    print_report(summary_report(Run(trace), false), {});
  } catch (const std::exception& error) {
    print_message(fmt::format("there is no summary: {}", error.what()));
  }
}

int run_and_summarise(const Invocation& invocation) {
  const TracedRun run = run_traced(invocation.arguments, settings_from(invocation), print_message,
                                   !invocation.has("--no-preload"));
  if (run.end.signal != 0) record_killing_signal(run.traces, run.end.signal);
  // Where a launcher starts one `run` for each rank, one summary covers them all.
  const bool is_later_rank = schema::launcher_run_key() && schema::launcher_rank().value_or(0) != 0;
  if (!run.traces.empty() && !invocation.has("--no-summary") && !is_later_rank) summarise(run.traces);
  return end_like(run.end);
}

}  // namespace

Command run_command() {
  std::vector<Option> options;
  for (const schema::Setting& setting : schema::all_settings()) options.push_back(option_for(setting));
  options.push_back({.name = "--no-summary", .help = "Only trace."});
  options.push_back(
      {.name = "--no-preload",
       .help = "Leave LD_PRELOAD alone. A process that ends by _exit or exec then loses its last moments."});
  return {.name = "run",
          .group = Group::kTracing,
          .summary = "Trace a program, then print the summary",
          .description =
              "Every process that uses a GPU is traced. Signals go to the program, and its exit status "
              "becomes this command's. Each setting can also be made by the variable in brackets.",
          .examples = {"gpuanalyze run -- python train.py",
                       "gpuanalyze run -o step.db --capture-range step/10 -- python train.py",
                       "gpuanalyze run --delay 60s --duration 5s -- torchrun --nproc-per-node 8 train.py",
                       "gpuanalyze run --capture on-demand -- python server.py",
                       "gpuanalyze run --keep-last 30s --keep-slow 'request*/200ms' -- python server.py"},
          .trace = TraceUse::kNone,
          .arguments = {"PROGRAM", "[ARGUMENTS...]"},
          .options = options,
          .takes_format = false,
          .takes_filters = false,
          .parsing = Parsing::kCommandLine,
          .run = run_and_summarise};
}

}  // namespace gpuinject::analyze
