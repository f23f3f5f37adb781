#include "schema/settings.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>

#include "schema/environment.h"

namespace gpuinject::schema {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};
constexpr Unit kTimeUnits[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
constexpr Unit kSizeUnits[] = {{"", 1},         {"K", 1e3},      {"KB", 1e3},    {"kB", 1e3},
                               {"M", 1e6},      {"MB", 1e6},     {"G", 1e9},     {"GB", 1e9},
                               {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
constexpr int64_t kSmallestSize = 1'000'000;
constexpr int64_t kShortestWindowNs = 10'000'000;
constexpr int64_t kShortestLookBackNs = 100'000'000;

template <class Target>
bool set_quantity(std::string_view text, std::span<const Unit> units, int64_t least, Target& target) {
  constexpr double kLargest = 1e18;
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc{}) return false;
  for (const Unit& unit : units) {
    const double value = number * unit.factor;
    if (unit.suffix == text.substr(parsed.ptr - text.data()) && value >= static_cast<double>(least) &&
        value < kLargest) {
      target = static_cast<int64_t>(value);
      return true;
    }
  }
  return false;
}

bool set_choice(std::string_view value, std::string_view no, std::string_view yes, bool& target) {
  if (value != no && value != yes) return false;
  target = value == yes;
  return true;
}

bool set_switch(std::string_view value, bool& target) {
  return set_choice(value, "off", "on", target) || set_choice(value, "0", "1", target);
}

bool set_output(std::string_view value, Settings& settings) {
  if (!expand_output_pattern(value)) return false;
  settings.output = value;
  return true;
}

bool set_stacks(std::string_view value, Settings& settings) {
  if (value != "sampled" && value != "all" && value != "off") return false;
  settings.stacks = value;
  return true;
}

bool set_operators(std::string_view value, Settings& settings) {
  if (value != "sampled" && value != "all" && value != "off") return false;
  settings.operators = value == "sampled" ? Operators::kSampled
                       : value == "all"   ? Operators::kAll
                                          : Operators::kOff;
  return true;
}

bool set_graphs(std::string_view value, Settings& settings) {
  if (value != "nodes" && value != "sampled" && value != "whole") return false;
  settings.graphs = value == "nodes"     ? Graphs::kNodes
                    : value == "sampled" ? Graphs::kSampled
                                         : Graphs::kWhole;
  return true;
}

bool set_capture_range(std::string_view value, Settings& settings) {
  settings.capture_range = value;
  const size_t slash = value.rfind('/');
  if (slash == std::string_view::npos || slash == 0) return true;
  const auto occurrence = parse_integer(value.substr(slash + 1));
  if (occurrence && *occurrence > 0) {
    settings.capture_range.resize(slash);
    settings.capture_occurrence = *occurrence;
  }
  return true;
}

bool set_capture(std::string_view value, Settings& settings) {
  if (value != "all" && value != "profiler-api" && value != "on-demand") return false;
  settings.capture_by_profiler_api = value == "profiler-api";
  settings.capture_on_demand = value == "on-demand";
  return true;
}

bool set_sample(std::string_view value, Settings& settings) {
  const size_t slash = value.find('/');
  int64_t window_ns = 0;
  if (slash == std::string_view::npos ||
      !set_quantity(value.substr(0, slash), kTimeUnits, kShortestWindowNs, window_ns) ||
      !set_quantity(value.substr(slash + 1), kTimeUnits, window_ns + 1, settings.sample_period_ns))
    return false;
  settings.sample_window_ns = window_ns;
  return true;
}

bool set_slow_range(std::string_view value, Settings& settings) {
  const size_t slash = value.rfind('/');
  // With no unit, the number could be taken for an occurrence, as in --capture-range.
  if (slash == std::string_view::npos || slash == 0 || parse_integer(value.substr(slash + 1)) ||
      !set_quantity(value.substr(slash + 1), kTimeUnits, 0, settings.slow_ns))
    return false;
  settings.slow_range = value.substr(0, slash);
  return true;
}

bool set_most_slow_ranges(std::string_view value, Settings& settings) {
  constexpr int64_t kMost = 1000;
  const int64_t count = parse_integer(value).value_or(0);
  if (count < 1 || count > kMost) return false;
  settings.most_slow_ranges = count;
  return true;
}

bool set_journal(std::string_view value, Settings& settings) {
  if (value != "auto" && value != "wal" && value != "rollback") return false;
  settings.journal = value == "auto" ? Journal::kAuto : value == "wal" ? Journal::kWal : Journal::kRollback;
  return true;
}

constexpr Setting kSettings[] = {
    {kOutputVariable, "--output", "FILE",
     "The trace to write, trace.db by default. %p is the process id, %h the host, %q{VAR} a variable and %% "
     "a "
     "percent sign.",
     set_output},
    {kRunVariable, "--run", "NAME", "Processes with the same name here form one run.",
     [](std::string_view, Settings&) { return true; }},
    {"GPUINJECT_API", "--api", "default|all", "Whether to trace the getters that cannot block as well.",
     [](std::string_view value, Settings& to) {
       return set_choice(value, "default", "all", to.trace_getters);
     }},
    {"GPUINJECT_STACKS", "--stacks", "sampled|all|off", "Which calls get a call stack.", set_stacks},
    {"GPUINJECT_OPERATORS", "--operators", "sampled|all|off",
     "Which launches of PyTorch get their operator, module and shapes. With off, neither do the nodes of "
     "graphs, JAX "
     "or NCCL.",
     set_operators},
    {"GPUINJECT_TENSORS", "--tensors", "off|on",
     "Record each allocation of PyTorch with its line and module. This observes every operator, which is "
     "costly.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.tensors); }},
    {"GPUINJECT_THREAD_STATES", "--thread-states", "on|off",
     "Whether to sample why a thread is not calling CUDA: the GIL, the collector, a lock, a file or no core.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.thread_states); }},
    {"GPUINJECT_GRAPHS", "--graphs", "nodes|sampled|whole",
     "Which launches of a CUDA graph have each kernel recorded: all, some or none. The others get one "
     "cheaper record.",
     set_graphs},
    {"GPUINJECT_UNIFIED_MEMORY", "--unified-memory", "off|on",
     "Record the faults and migrations of managed memory, which is costly.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.unified_memory); }},
    {"GPUINJECT_COUNTERS", "--counters", "off|on",
     "Sample the GPU's hardware counters, to tell what limits each kernel. One tool at a time can use them.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.counters); }},
    {"GPUINJECT_CLOCKS", "--clocks", "on|off", "Whether to sample the GPU's clocks, power and temperature.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.clocks); }},
    {"GPUINJECT_CAPTURE", "--capture", "all|profiler-api|on-demand",
     "With profiler-api, record only between cudaProfilerStart and cudaProfilerStop. With on-demand, stay "
     "dormant until 'gpuanalyze TRACE control start'.",
     set_capture},
    {"GPUINJECT_CAPTURE_RANGE", "--capture-range", "NAME",
     "Record only while an NVTX range of this name is open. NAME/3 selects the third one.",
     set_capture_range},
    {"GPUINJECT_DELAY", "--delay", "TIME",
     "Start recording this long after CUDA starts, such as 30s or 500ms.",
     [](std::string_view value, Settings& to) { return set_quantity(value, kTimeUnits, 0, to.delay_ns); }},
    {"GPUINJECT_DURATION", "--duration", "TIME",
     "Stop recording this long after it starts, such as 10s or 2min.",
     [](std::string_view value, Settings& to) { return set_quantity(value, kTimeUnits, 1, to.duration_ns); }},
    {"GPUINJECT_SAMPLE", "--sample", "TIME/PERIOD",
     "Record one window in each period, such as 1s/60s. The window is at least 10ms, and shorter than the "
     "period.",
     set_sample},
    {"GPUINJECT_KEEP_LAST", "--keep-last", "TIME",
     "Drop the records that are older than this, such as 30s, so that the file stops growing; at least "
     "100ms.",
     [](std::string_view value, Settings& to) {
       return set_quantity(value, kTimeUnits, kShortestLookBackNs, to.keep_last_ns);
     }},
    {"GPUINJECT_KEEP_SLOW", "--keep-slow", "NAME/TIME",
     "With --keep-last, also keep the two seconds before and after an NVTX range that lasts longer than "
     "this, "
     "such as 'request*/200ms'.",
     set_slow_range},
    {"GPUINJECT_MAX_SLOW", "--max-slow", "N",
     "How many of those ranges to keep, from 1 to 1000: the slowest 10 by default.", set_most_slow_ranges},
    {"GPUINJECT_MAX_SIZE", "--max-size", "SIZE",
     "Stop tracing when a process's trace reaches this size, such as 500MB; at least 1MB.",
     [](std::string_view value, Settings& to) {
       return set_quantity(value, kSizeUnits, kSmallestSize, to.max_bytes);
     }},
    {"GPUINJECT_QUEUE_SIZE", "--queue-size", "SIZE",
     "Memory for records that wait to be written, 32MiB by default; at least 1MB.",
     [](std::string_view value, Settings& to) {
       return set_quantity(value, kSizeUnits, kSmallestSize, to.queue_bytes);
     }},
    {"GPUINJECT_OVERFLOW", "--overflow", "wait|drop",
     "When that memory is full, whether the program waits for the writer or records are counted and dropped.",
     [](std::string_view value, Settings& to) {
       return set_choice(value, "wait", "drop", to.drop_on_overflow);
     }},
    {"GPUINJECT_JOURNAL", "--journal", "auto|wal|rollback",
     "SQLite's journal mode. By default it is wal on a local disk and rollback on a network file system.",
     set_journal},
    {kCuptiVariable, "--cupti", "FILE", "The libcupti to load, unless the program has loaded one already.",
     [](std::string_view value, Settings& to) {
       to.cupti = value;
       return true;
     }},
    {"GPUINJECT_QUIET", "--quiet", "off|on",
     "Leave out the line that says where the trace is. Problems are always reported.",
     [](std::string_view value, Settings& to) { return set_switch(value, to.quiet); }},
};

}  // namespace

std::span<const Setting> all_settings() { return kSettings; }

std::optional<std::string> setting_problem(const Setting& setting, std::string_view value) {
  Settings scratch;
  if (setting.apply(value, scratch)) return std::nullopt;
  return fmt::format("'{}' is not valid. It takes {}: {}", value, setting.values, setting.help);
}

std::optional<std::string> settings_conflict(const Settings& settings) {
  if (settings.slow_range.empty() || settings.keep_last_ns) return std::nullopt;
  return "--keep-slow does nothing without --keep-last, since nothing is dropped. Add --keep-last 30s, or "
         "set "
         "GPUINJECT_KEEP_LAST.";
}

Settings settings_from_environment(std::vector<std::string>& problems) {
  Settings settings;
  for (const Setting& setting : kSettings) {
    const std::string value = variable(setting.variable);
    if (value.empty() || setting.apply(value, settings)) continue;
    problems.push_back(fmt::format("{} is ignored, because {}", setting.variable,
                                   setting_problem(setting, value).value_or("")));
  }
  if (const auto conflict = settings_conflict(settings)) problems.push_back(*conflict);
  return settings;
}

std::optional<std::string> expand_output_pattern(std::string_view pattern) {
  std::string path;
  for (size_t percent = pattern.find('%'); percent != std::string_view::npos; percent = pattern.find('%')) {
    path += pattern.substr(0, percent);
    pattern.remove_prefix(percent + 1);
    size_t length = 1;
    if (pattern.starts_with('%')) {
      path += '%';
    } else if (pattern.starts_with('p')) {
      path += std::to_string(getpid());
    } else if (pattern.starts_with('h')) {
      path += host_name();
    } else if (pattern.starts_with("q{") && pattern.find('}') != std::string_view::npos) {
      length = pattern.find('}') + 1;
      path += variable(std::string(pattern.substr(2, length - 3)).c_str());
    } else {
      return std::nullopt;
    }
    pattern.remove_prefix(length);
  }
  return path += pattern;
}

}  // namespace gpuinject::schema
