#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analyze/base/safe_text.h"
#include "analyze/base/scratch_folder.h"
#include "analyze/cli/command_parts.h"
#include "analyze/cli/nvprof/log.h"
#include "analyze/cli/nvprof/old_export.h"
#include "analyze/cli/nvprof/tables.h"
#include "analyze/launch/traced_run.h"
#include "analyze/model/completeness.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;
using nvprof::Flags;
using nvprof::Log;

// `trace` holds one process.
void report_process(const Trace& trace, const Flags& flags, Log& log) {
  const Process& process = trace.processes[0];
  const int64_t pid = process.info.pid;
  const TextSink sink = [&](std::string_view text) { log.write(pid, text); };
  const auto banner = [&](const std::string& text) {
    sink(fmt::format("=={}== {}\n", pid, terminal_text(text, false)));
  };
  if (flags.import_file.empty())
    banner(fmt::format("NVPROF is profiling process {}, command: {}", pid, process.info.command));
  // Scripts read these lines, and learn of a failure from the exit status.
  const Completeness completeness = check_completeness(trace);
  for (size_t index = completeness.failures; index < completeness.warnings.size(); ++index)
    banner("Warning: " + completeness.warnings[index]);
  if (flags.prints()) {
    banner("Profiling application: " + process.info.command);
    banner("Profiling result:");
    nvprof::print_tables(trace, flags, sink);
  }
  if (!flags.export_file.empty()) banner("Generated result file: " + process.file);
}

// nvprof reports the program alone. Where that is a script that starts the real one, this would be nothing.
void leave_out_children(std::vector<Process>& processes) {
  const auto is_child = [](const Process& process) { return process.info.parent_pid != getpid(); };
  if (std::all_of(processes.begin(), processes.end(), is_child) || std::erase_if(processes, is_child) == 0)
    return;
  print_message("child processes used CUDA too; --profile-child-processes reports them");
}

void report_run(const TraceFiles& files, const Flags& flags, Log& log) {
  Trace trace = open_trace(files);
  std::vector<Process> processes = std::exchange(trace.processes, {});
  if (flags.import_file.empty() && !flags.children) leave_out_children(processes);
  for (Process& process : processes) {
    trace.processes.push_back(std::move(process));
    report_process(trace, flags, log);
    trace.processes.clear();
  }
  log.commit(files);
}

Variables settings_for(const Flags& flags, const fs::path& folder) {
  Variables settings = {
      {schema::kOutputVariable, flags.export_file}, {"GPUINJECT_QUIET", "on"}, {"GPUINJECT_API", "all"}};
  if (flags.export_file.empty()) {
    settings[schema::kOutputVariable] = folder / "trace.db";
    settings["GPUINJECT_STACKS"] = "off";
  }
  if (!flags.from_start) settings["GPUINJECT_CAPTURE"] = "profiler-api";
  if (flags.unified_memory) settings["GPUINJECT_UNIFIED_MEMORY"] = "on";
  return settings;
}

ProgramEnd profile(const Flags& flags, Log& log) {
  const nvprof::OldExport old_export(flags);
  const TemporaryFolder folder;
  const TracedRun run = run_traced(flags.program, settings_for(flags, folder.path()), print_message);
  if (flags.quiet || !run.end.why_not_started.empty()) return run.end;
  if (run.traces.empty()) {
    log.write(getpid(), "======== Warning: No profile data collected.\n");
    log.commit();
  } else {
    report_run(open_runs_of(run.traces), flags, log);
  }
  return run.end;
}

int run_nvprof(const Invocation& invocation) {
  const Flags flags = nvprof::parse_flags(invocation.arguments);
  if (flags.version) return run_command_line({"--version"});
  for (const std::string& flag : flags.ignored) print_message(flag + " has no effect here");
  Log log(flags.log_file);
  if (flags.import_file.empty()) return end_like(profile(flags, log));
  if (!flags.quiet) report_run(open_trace_files(flags.import_file), flags, log);
  return kExitDone;
}

}  // namespace

Command nvprof_command() {
  return {.name = "nvprof",
          .group = Group::kTracing,
          .summary = "Trace a program with nvprof's flags, and print nvprof's tables",
          .description =
              "For scripts that were written for nvprof; a link named nvprof to this program does the same. "
              "The report goes to stderr, and the exit status is the program's. Hardware counters need ncu.",
          .examples = {"gpuanalyze nvprof ./app",
                       "gpuanalyze nvprof --print-gpu-trace --csv --log-file out.csv ./app",
                       "gpuanalyze nvprof -i trace.db --print-api-summary"},
          .trace = TraceUse::kNone,
          .arguments = {"[PROGRAM]", "[ARGUMENTS...]"},
          .options = nvprof::supported_flags(),
          .takes_format = false,
          .takes_filters = false,
          .parsing = Parsing::kRaw,
          .run = run_nvprof};
}

}  // namespace gpuinject::analyze
