// What is compared of a run. It is small, so that two long traces are never in memory together.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyze/analysis/run.h"
#include "analyze/model/completeness.h"
#include "analyze/reports/compare/measure.h"

namespace gpuinject::analyze {

enum class ItemKind : uint8_t { kGpuWork, kCall, kRange, kRangeWork, kOperator };

inline constexpr std::array kLaunchProperties = {"registers", "threads a block", "blocks", "shared bytes",
                                                 "local bytes"};

// The least and the most that a launch property was.
using Extent = std::optional<std::pair<int64_t, int64_t>>;
void widen(Extent& extent, const Extent& other);

// A kernel, a kind of copy, a call, a range, or an operator in a module.
struct Item {
  std::string short_name;
  double calls = 0;
  Measure time;
  double waiting = 0;  // the part of a call's mean time in which it waited for the GPU
  std::array<Extent, kLaunchProperties.size()> launch;

  Item& operator+=(const Item& other);
};

using ItemKey = std::pair<ItemKind, std::string>;

// The amounts of one step, as means over the steady steps, or of the run without its start-up and shut-down.
struct Profile {
  size_t samples = 0;
  Measure time;
  Measure gpu_busy, gpu_idle, launching, waiting, other_calls, outside_cuda;
  std::map<ItemKey, Item> items;  // summed over the processes
  // In the process that has the most. A graph's launch counts once.
  double launches = 0;
  double waits = 0;
  double blocks = 0;  // in all kernels, as a measure of how much they compute
};

struct RunProfile {
  std::string path;
  Completeness completeness;
  std::string why_empty;  // empty if a kernel ran
  bool has_whole_graphs = false;
  bool is_one_range = false;  // the filter chose a range that occurs once
  size_t processes = 0;
  size_t gpus = 0;
  Time wall = 0;
  Time stall_time = 0;  // in the process that has the most
  Time stall_idle = 0;  // the GPU idle time that followed its stalls

  Verdict verdict{};
  std::vector<Finding> findings;
  Budgets steady;

  size_t steps = 0;        // of the main process, with the warm-up
  std::string step_range;  // the name of the ranges that mark them, if any do
  std::optional<Profile> per_step;
  Profile per_run;

  std::string origin_of_steps() const {
    return step_range.empty() ? "found from the launches" : "marked by the range " + step_range;
  }
};

RunProfile profile_run(const Trace& trace);

}  // namespace gpuinject::analyze
