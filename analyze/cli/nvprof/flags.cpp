#include "analyze/cli/nvprof/flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyze/base/error.h"
#include "analyze/cli/parse.h"

namespace gpuinject::analyze::nvprof {
namespace {

struct OtherFlags {
  std::vector<Option> flags;
  std::string refusal;  // empty for flags that are accepted
};

Option valued(std::string name, std::string short_name = "") {
  return {.name = std::move(name), .value = "VALUE", .short_name = std::move(short_name)};
}

std::vector<OtherFlags> other_flags() {
  return {
      {{valued("--metrics", "-m"),
        valued("--events", "-e"),
        valued("--source-level-analysis", "-a"),
        {"--analysis-metrics"},
        {"--query-metrics"},
        {"--query-events"},
        valued("--event-collection-mode"),
        valued("--pc-sampling-period"),
        valued("--continuous-sampling-interval")},
       "needs hardware counters, which Nsight Compute collects: ncu --set full PROGRAM, or ncu "
       "--query-metrics for their names"},
      {{valued("--timeout", "-t")},
       "is not supported. 'gpuanalyze run --duration 10s' limits the recording, and timeout(1) the program"},
      {{{"--profile-all-processes"}},
       "is not supported. Set CUDA_INJECTION64_PATH=$(gpuanalyze --library-path) for the processes to trace"},
      {{{"--dependency-analysis"}, {"--print-dependency-analysis-trace"}},
       "is not supported. Keep the trace with -o FILE, and run 'gpuanalyze FILE stalls'"},
      {{valued("--aggregate-mode"),
        valued("--annotate-mpi"),
        valued("--concurrent-kernels"),
        valued("--context-name"),
        valued("--cpu-profiling"),
        valued("--cpu-profiling-explain-ccff"),
        valued("--cpu-profiling-frequency"),
        valued("--cpu-profiling-max-depth"),
        valued("--cpu-profiling-mode"),
        valued("--cpu-profiling-percentage-threshold"),
        valued("--cpu-profiling-scope"),
        valued("--cpu-profiling-show-ccff"),
        valued("--cpu-profiling-show-library"),
        valued("--cpu-profiling-thread-mode"),
        valued("--cpu-profiling-unwind-stack"),
        valued("--cpu-thread-tracing"),
        valued("--device-buffer-size"),
        valued("--device-cdp-buffer-size"),
        valued("--devices"),
        valued("--kernel-latency-timestamps"),
        valued("--kernels"),
        valued("--openacc-profiling"),
        valued("--openmp-profiling"),
        valued("--openacc-summary-mode"),
        {"--print-nvlink-topology"},
        {"--print-openacc-constructs"},
        {"--print-openacc-summary"},
        {"--print-openacc-trace"},
        {"--print-openmp-summary"},
        {"--print-pci-topology"},
        valued("--process-name"),
        valued("--profiling-semaphore-pool-size"),
        valued("--replay-mode"),
        valued("--skip-kernel-replay-save-restore"),
        valued("--stream-name"),
        valued("--system-profiling"),
        valued("--track-memory-allocations")},
       ""}};
}

void choose_tables(const Invocation& given, Flags& flags) {
  flags.per_gpu = given.has("--print-summary-per-gpu");
  flags.gpu_summary = given.has("--print-gpu-summary");
  flags.api_summary = given.has("--print-api-summary");
  flags.gpu_trace = given.has("--print-gpu-trace");
  flags.api_trace = given.has("--print-api-trace");
  if (given.has("--print-summary") || flags.per_gpu || (!flags.prints() && flags.export_file.empty()))
    flags.gpu_summary = flags.api_summary = true;
  const std::string traced = given.value("--trace", "gpu,api");
  flags.traces_gpu = traced.find("gpu") != std::string::npos;
  flags.apis = traced.find("api") != std::string::npos ? given.value("--profile-api-trace", "all") : "none";
}

}  // namespace

std::vector<Option> supported_flags() {
  return {
      {"--print-summary", "", "Print both summaries, as is done by default without -o", "-s"},
      {"--print-gpu-summary", "", "Print the time in each kernel and kind of copy"},
      {"--print-api-summary", "", "Print the time in each CUDA call"},
      {"--print-summary-per-gpu", "", "Print a summary for each GPU"},
      {"--print-gpu-trace", "", "Print each kernel, copy and memset in time order"},
      {"--print-api-trace", "", "Print each CUDA call in time order"},
      {"--csv", "", "Print comma-separated values"},
      {"--normalized-time-unit",
       "UNIT",
       "One unit for all times; col is one for each column",
       "-u",
       {"auto", "s", "ms", "us", "ns", "col"}},
      {"--demangling", "on|off", "Whether to demangle the names of kernels", "", {"on", "off"}},
      {"--log-file", "FILE", "Print here, not on stderr; %1 is stdout, and %p, %h and %q{VAR} are expanded"},
      {"--export-profile", "FILE", "Keep the trace, which every other command reads", "-o"},
      {"--import-profile", "FILE", "Read this trace instead of running a program", "-i"},
      {"--force-overwrite", "", "Let -o replace a file", "-f"},
      {"--profile-child-processes", "", "Report the program's child processes too"},
      {"--profile-from-start", "on|off", "With off, record from cudaProfilerStart on", "", {"on", "off"}},
      {"--profile-api-trace", "APIS", "Which calls to report", "", {"all", "none", "runtime", "driver"}},
      {"--trace", "WHAT", "What to report", "", {"gpu,api", "api,gpu", "gpu", "api"}},
      {"--unified-memory-profiling",
       "MODE",
       "Whether the trace of -o holds page faults",
       "",
       {"off", "per-process-device"}},
      {"--quiet", "", "Print no report"},
      {"--version", "", "Print the version", "-V"}};
}

Flags parse_flags(const std::vector<std::string>& words) {
  const std::vector<OtherFlags> others = other_flags();
  Command all{.name = "nvprof",
              .options = supported_flags(),
              .takes_format = false,
              .takes_filters = false,
              .parsing = Parsing::kCommandLine};
  for (const OtherFlags& other : others)
    all.options.insert(all.options.end(), other.flags.begin(), other.flags.end());
  const Invocation given = parse_invocation(all, words);
  Flags flags{.program = given.arguments,
              .export_file = given.value("--export-profile"),
              .import_file = given.value("--import-profile"),
              .log_file = given.value("--log-file", "%2"),
              .time_unit = given.value("--normalized-time-unit", "auto"),
              .csv = given.has("--csv"),
              .demangle = given.value("--demangling") != "off",
              .force = given.has("--force-overwrite"),
              .quiet = given.has("--quiet"),
              .children = given.has("--profile-child-processes"),
              .from_start = given.value("--profile-from-start") != "off",
              .unified_memory = given.value("--unified-memory-profiling", "off") != "off",
              .version = given.has("--version")};
  choose_tables(given, flags);
  for (const OtherFlags& other : others) {
    for (const Option& flag : other.flags) {
      if (!given.has(flag.name)) continue;
      if (!other.refusal.empty()) throw UserError(fmt::format("{} {}.", flag.name, other.refusal));
      if (given.value(flag.name) != "off" || flag.name == "--concurrent-kernels")
        flags.ignored.push_back(flag.name);
    }
  }
  if (!flags.version && flags.program.empty() == flags.import_file.empty())
    throw UserError("nvprof needs either a program to run or -i FILE.\nSee 'gpuanalyze nvprof --help'.");
  if (!flags.import_file.empty() && !flags.export_file.empty())
    throw UserError(
        "-i and -o do not go together. To convert a trace: gpuanalyze TRACE export --to sqlite -o FILE");
  return flags;
}

}  // namespace gpuinject::analyze::nvprof
