// Why a program is slow: a verdict, and findings with what each is worth.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/places/places.h"
#include "analyze/timeline/budgets.h"
#include "analyze/timeline/steps.h"

namespace gpuinject::analyze {

enum class Verdict : uint8_t {
  kGpuBound,
  kWaitBound,
  kLaunchBound,
  kHostBound,
  kDriverBound,
  kTransferBound,
  kCommunicationBound,
  kNoGpuWork
};

// An identifier such as "wait_bound".
std::string_view verdict_name(Verdict verdict);

struct Finding {
  std::string cause;  // an identifier such as "round_trips"
  int64_t count = 0;
  std::optional<Time> saving;  // empty where the trace gives no honest estimate
  Time concerned = 0;          // the time that it is about

  std::string title;     // "300,000 round trips to the GPU, 300 a step"
  std::string evidence;  // what one instance looks like
  std::string advice;
  std::string assumption;  // behind the saving
  std::vector<Place> places;

  // What it says about the whole program, if it is the main finding.
  std::optional<Verdict> verdict;
  std::string reason;  // "the host fetches small results one at a time and waits for each"

  Index process = 0;  // where a typical instance is
  Interval instance;
};

struct Diagnosis {
  Verdict verdict{};
  std::string sentence;
  std::vector<Finding> findings;  // in the order to show them

  Budgets budgets;  // of the whole window
  Budgets steady;   // of the window without start-up and shut-down, which is what the verdict is about
  Time start_up = 0;
  Time shut_down = 0;
  Time tracer_cost = 0;  // an estimate of how much tracing lengthened the steady part

  std::vector<Steps> steps;  // as in Trace::processes
  Index main_process = 0;    // the one with the most GPU work
};

Diagnosis diagnose(const Trace& trace, const Timeline& timeline);

// The identifiers of all causes.
std::vector<std::string> all_causes();

}  // namespace gpuinject::analyze
