// Two runs side by side.
#pragma once

#include <cmath>

#include "analyze/reports/compare/run_profile.h"

namespace gpuinject::analyze {

enum class Basis : uint8_t { kAutomatic, kStep, kRun };

struct Delta {
  double before = 0;
  double after = 0;
  double noise = 0;  // the largest difference that chance explains

  double difference() const { return after - before; }
  bool within_noise() const { return std::abs(difference()) <= noise; }
};

struct ItemChange {
  ItemKind kind{};
  std::string name;
  Item before;
  Item after;
  Delta time;
  // Its difference for one GPU or process, which is what can be set against that of the whole.
  double effect = 0;
  bool is_waiting = false;  // its times are those in which the call waited for the GPU

  const std::string& short_name() const { return after.calls > 0 ? after.short_name : before.short_name; }
  bool calls_differ() const;
};

struct LaunchChange {
  const ItemChange* kernel = nullptr;
  std::string property;
  std::string before;
  std::string after;
};

struct FindingChange {
  const Finding* before = nullptr;  // null for one that came
  const Finding* after = nullptr;   // null for one that went
};

// Refers to the two runs, which must outlive it.
struct Comparison {
  const RunProfile* before = nullptr;
  const RunProfile* after = nullptr;
  bool per_step = false;
  std::string why_not_per_step;  // also where the user insists on steps

  Delta time;
  Delta total;  // the runs without start-up and shut-down, whatever the basis
  Delta gpu_busy, gpu_idle, launching, waiting, other_calls, outside_cuda;
  std::vector<ItemChange> items;  // the largest effect first
  // Each call again, split as the host's budget splits it. The largest effect comes first.
  std::vector<ItemChange> calls_waiting, calls_working;
  std::vector<FindingChange> findings;

  const Profile& profile(const RunProfile& run) const {
    return per_step && run.per_step ? *run.per_step : run.per_run;
  }
  std::vector<LaunchChange> launch_changes() const;
  // Whether the runs as wholes changed otherwise than their steps did.
  bool total_disagrees() const;
};

// Throws a UserError if Basis::kStep cannot be had.
Comparison compare(const RunProfile& before, const RunProfile& after, Basis basis);

}  // namespace gpuinject::analyze
