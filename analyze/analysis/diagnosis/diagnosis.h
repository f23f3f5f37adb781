// Why a program is slow: a verdict, and findings with what each is worth.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/analysis/places/places.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/analysis/timeline/budgets.h"

namespace gpuinject::analyze {

enum class Verdict : uint8_t {
  kGpuBound,
  kWaitBound,
  kLaunchBound,
  kHostBound,
  kDriverBound,
  kTransferBound,
  kCommunicationBound,
  kNoGpuWork,
  kUnknown  // the records that would tell are missing
};

// An identifier such as "wait_bound".
std::string_view verdict_name(Verdict verdict);

class Job;
class Run;
struct Candidate;
struct ProcessAnalysis;

// A kind of problem: how it is found, and what is special about it.
struct Cause {
  std::string_view name;    // an identifier such as "round_trips"
  std::string_view parent;  // if it is a root: the more general cause that it is a kind of
  // How it is found. The second sees all processes at once.
  std::optional<Candidate> (*in_process)(const ProcessAnalysis&) = nullptr;
  std::optional<Candidate> (*in_job)(const Job&) = nullptr;
  double preference = kGeneralFix;
  // Other causes that are only its symptoms, and are dropped if it stands.
  std::vector<std::string_view> explains;
  // Other causes that often show in the same work. It is told before them, unless they are worth far more.
  std::vector<std::string_view> precedes;
  // What a program with no findings is told that it has been checked for.
  std::string_view checks;
  bool needs_roles = false;  // it sees only the kernels of known libraries
  // The program may fail or give wrong results, so it is told however little time it concerns.
  bool is_error = false;
  // It is a quick loop of its own, which can pass for the program's steps.
  bool is_inner_loop = false;
  // It is how a problem of one process shows in the others, so the two make one finding.
  bool echoes_a_process = false;

  std::string_view general_name() const { return parent.empty() ? name : parent; }
  bool answers_to(std::string_view asked) const { return asked == name || asked == parent; }
};

std::span<const Cause> causes();
// Null if there is none of that name.
const Cause* find_cause(std::string_view name);
std::vector<std::string> cause_names();

// Findings are shown in this order, and then by what they are worth.
enum class Standing : uint8_t { kError, kSlowdown, kRemark };

struct Finding {
  const Cause* cause = nullptr;
  const Cause* cause_on_rank = nullptr;  // why a late rank is late, if that is known
  Standing standing = Standing::kSlowdown;
  int64_t count = 0;
  std::optional<Time> saving;           // empty where the trace gives no honest estimate
  std::optional<Time> untraced_saving;  // what is left of it with no tracer
  bool is_floor = false;                // the fix may well save more
  std::string note;                     // why the saving is more than the GPU's idle time, if it is
  bool shortens_gpu_work = false;
  Time concerned = 0;  // the time that it is about

  std::string title;     // "300,000 round trips to the GPU, 300 a step"
  std::string evidence;  // what one instance looks like
  std::string advice;
  std::string assumption;  // behind the saving
  std::vector<Place> places;

  // What it says about the whole program, if it is the main finding.
  std::optional<Verdict> verdict;
  std::string reason;    // "the host fetches small results one at a time and waits for each"
  std::string headline;  // a sentence to put before the verdict, if it matters more than speed

  Index process = 0;  // where a typical instance is
  Interval instance;

  const char* how_sure() const { return is_floor ? "at least" : "about"; }
};

struct Diagnosis {
  Verdict verdict{};
  std::string sentence;
  std::vector<Finding> findings;  // in the order to show them

  Budgets budgets;  // of the whole window
  Budgets steady;   // of the window without start-up and shut-down, which is what the verdict is about
  IntervalSet main_part;
  bool is_server = false;  // then the main part is the time in which it has work
  Time start_up = 0;
  Time shut_down = 0;
  Time unrecorded = 0;   // outside the main part
  Time tracer_cost = 0;  // an estimate of how much tracing lengthened the steady part
  std::string cheaper_setting;
  // Sentences for a busy GPU, each of which may be empty: what limits its longest kernel or how to find out,
  // and what was checked in vain.
  std::string longest_kernel;
  std::string checked;

  // "about 1.8× faster": the gain with no tracer. The finding must have a saving.
  std::string gain_of(const Finding& finding) const;
};

Diagnosis diagnose(const Run& run);

}  // namespace gpuinject::analyze
