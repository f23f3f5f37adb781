// The tracer's settings, stated once for the tracer, the flags of `gpuanalyze run` and the manual.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::schema {

enum class Journal : uint8_t { kAuto, kWal, kRollback };
enum class Graphs : uint8_t { kNodes, kSampled, kWhole };
enum class Operators : uint8_t { kSampled, kAll, kOff };

struct Settings {
  std::string output = "trace.db";
  bool trace_getters = false;
  std::string stacks = "sampled";
  Operators operators = Operators::kSampled;
  bool tensors = false;
  Graphs graphs = Graphs::kNodes;
  bool unified_memory = false;
  bool counters = false;
  bool clocks = true;
  bool thread_states = true;
  bool capture_by_profiler_api = false;
  bool capture_on_demand = false;
  std::string capture_range;
  int64_t capture_occurrence = 0;  // from 1; 0 stands for all
  int64_t delay_ns = 0;
  std::optional<int64_t> duration_ns;
  int64_t sample_window_ns = 0;
  int64_t sample_period_ns = 0;  // 0 where there is no sampling
  std::optional<int64_t> keep_last_ns;
  std::string slow_range;  // with * for any text; empty for none
  int64_t slow_ns = 0;
  int64_t most_slow_ranges = 10;
  std::optional<int64_t> max_bytes;
  int64_t queue_bytes = int64_t{32} << 20;
  bool drop_on_overflow = false;
  Journal journal = Journal::kAuto;
  std::string cupti;
  bool quiet = false;

  // The settings for a program that runs for long, which `gpuanalyze control` can then reach.
  bool is_controllable() const { return capture_on_demand || sample_period_ns > 0 || keep_last_ns; }
  // Whether the program's own threads open and close captures.
  bool program_captures() const { return capture_by_profiler_api || !capture_range.empty(); }
  bool may_start_late() const {
    return program_captures() || capture_on_demand || sample_period_ns > 0 || delay_ns > 0;
  }
  bool starts_dormant() const { return may_start_late() && !program_captures(); }
  bool limits_capture() const { return may_start_late() || duration_ns || keep_last_ns; }
};

struct Setting {
  const char* variable;
  const char* flag;
  const char* values;  // a placeholder, or the choices with the default first
  const char* help;
  // Returns false, and changes nothing, if the value is not valid.
  bool (*apply)(std::string_view value, Settings& settings);
};

std::span<const Setting> all_settings();

// Why `value` cannot be used, or nothing if it can.
std::optional<std::string> setting_problem(const Setting& setting, std::string_view value);

// Why settings that are each valid cannot be used together, or nothing if they can.
std::optional<std::string> settings_conflict(const Settings& settings);

// A variable that cannot be used leaves its default in place and adds a sentence to `problems`.
Settings settings_from_environment(std::vector<std::string>& problems);

// Replaces %p, %h, %q{VAR} and %%. Gives nothing for any other use of %.
std::optional<std::string> expand_output_pattern(std::string_view pattern);

inline constexpr const char* kOutputVariable = "GPUINJECT_OUTPUT";
inline constexpr const char* kCuptiVariable = "GPUINJECT_CUPTI";
// `gpuanalyze run` names a file here, to which each traced process appends "RUN_ID\0PATH\0".
inline constexpr const char* kManifestVariable = "GPUINJECT_MANIFEST";

}  // namespace gpuinject::schema
