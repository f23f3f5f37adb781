// The iterations of a program's main loop: its own NVTX steps, or else the period of its launches.
#pragma once

#include <string>
#include <vector>

#include "analyze/analysis/places/places.h"
#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

struct Step {
  Interval host;  // its calls start in here
  // From the moment that the step before it was done, on the host and on the GPU, until it is.
  Interval time;
  Index thread = kNone;  // whose calls are its own; kNone for those of all threads
  Index name = kNone;    // of the range that marks it

  bool has_thread(Index other) const { return thread == kNone || thread == other; }
};

struct Steps {
  BigVector<Step> all;     // in the process's selection; empty if it has no loop
  size_t warm_up = 0;      // how many of them come before the steady state
  std::string range_name;  // of the ranges that mark them; empty if they were found from the launches
  // If the process is a server: the steps again, each with its thread and its whole time, so they may
  // overlap.
  BigVector<Step> requests;
  Time median = 0;  // of the steady ones

  // What the verdict is about: the window without start-up, shut-down and what was not recorded.
  IntervalSet main_part;
  Time profiler_pauses = 0;   // which are left out of it too
  bool is_main_loop = false;  // whether the steady steps take most of it

  bool are_requests() const { return !requests.empty(); }
  std::string_view noun() const { return are_requests() ? "request" : "step"; }
  // Of the steady steps, if there are any.
  Interval extent() const { return {steady().front().host.start, steady().back().time.end}; }
  std::span<const Step> steady() const { return {all.begin() + warm_up, all.end()}; }
};

Steps find_steps(const Places& places, const Process& process, const ProcessTimeline& timeline);

// Whether no edge of a capture window cuts or touches it, so that all of it was recorded.
bool is_inside_window(const Process& process, Interval time);

}  // namespace gpuinject::analyze
