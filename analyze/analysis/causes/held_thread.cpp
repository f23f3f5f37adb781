// The launching thread is held up: by the garbage collector, by the GIL, by something it blocks on, or by
// other ranks.
#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/lost_host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_garbage_collection(const ProcessAnalysis& analysis) {
  LostHostTime pauses(analysis);
  pauses.add_spans([](const HostSpan& span) { return span.why == Why::kCollecting; });
  if (pauses.empty()) return {};
  Candidate candidate = pauses.candidate();
  Finding& finding = candidate.finding;
  finding.title = fmt::format("Python's garbage collector stops the launches for {}",
                              analysis.time_per_step(pauses.total()));
  const bool is_asked_for =
      !finding.places.empty() && finding.places[0].source_line.find("gc.collect(") != std::string::npos;
  finding.advice =
      is_asked_for
          ? "call gc.collect() less often, or gc.freeze() after set-up so that it has less to scan"
          : "gc.freeze() after set-up, and gc.set_threshold(1_000_000); or keep fewer containers alive";
  finding.assumption = "the program makes few reference cycles, so its memory does not grow meanwhile";
  finding.reason = "it waits while Python collects garbage";
  return candidate;
}

std::optional<Candidate> find_gil_contention(const ProcessAnalysis& analysis) {
  LostHostTime waits(analysis);
  std::vector<Time> by_holder(analysis.process.threads.size());
  waits.add_spans([&](const HostSpan& span) {
    if (span.why == Why::kGil && span.thread != span.waiter) by_holder[span.thread] += span.time.length();
    return span.why == Why::kGil;
  });
  if (waits.empty()) return {};
  Candidate candidate = waits.candidate();
  Finding& finding = candidate.finding;
  const auto longest = std::ranges::max_element(by_holder);
  const Thread& holder = analysis.process.threads[longest - by_holder.begin()];
  const std::string who = *longest == 0         ? "Another thread"
                          : holder.name.empty() ? fmt::format("Thread {}", holder.tid)
                                                : fmt::format("Thread '{}'", holder.name);
  finding.title = fmt::format("{} holds the GIL for {}", who, analysis.time_per_step(waits.total()));
  finding.advice =
      "move that thread's work to a process, or into code that releases the GIL; "
      "sys.setswitchinterval(0.0001) shortens each wait";
  finding.assumption = "the launching thread has the GIL to itself";
  finding.reason = "another thread holds the GIL that the launching thread needs";
  return candidate;
}

std::string_view advice_for_blocked(Why why) {
  switch (why) {
    case Why::kLock:
      return "have the lock's holder release it sooner, or do without it";
    case Why::kFile:
      return "read ahead or write behind in another thread, or use faster storage";
    case Why::kSocket:
      return "ask ahead, or send without waiting, in another thread";
    case Why::kSleep:
      return "remove the sleep, or wait for the very event that it stands for";
    default:
      return "start the child without waiting for it, or less often";
  }
}

std::optional<Candidate> find_blocked(const ProcessAnalysis& analysis) {
  std::map<Why, Time> by_kind;
  Time awaiting_work = 0;
  LostHostTime waits(analysis);
  waits.add_spans([&](const HostSpan& span) {
    awaiting_work += is_blocked(span.why) && (span.activities & kAwaitsWork) != 0 ? span.time.length() : 0;
    if (is_blocked(span.why)) by_kind[span.why] += span.time.length();
    return is_blocked(span.why);
  });
  if (waits.empty()) return {};
  const Why why =
      std::ranges::max_element(by_kind, {}, [](const auto& entry) { return entry.second; })->first;
  Candidate candidate = waits.candidate();
  Finding& finding = candidate.finding;
  // Only the user knows whether there was more work to be had, so no gain is promised.
  if (2 * awaiting_work > waits.total()) {
    finding.title =
        fmt::format("The launching thread has no work for {}", analysis.time_per_step(waits.total()));
    finding.advice =
        "nothing, if it is a server between requests; else speed up what feeds its queue or socket";
    finding.reason = "the launching thread waits for work";
    return Candidate{std::move(finding)};
  }
  finding.title = fmt::format("The launching thread is {} for {}", name_of(why).title,
                              analysis.time_per_step(waits.total()));
  finding.advice = advice_for_blocked(why);
  finding.assumption = "the thread never blocks there";
  finding.reason = fmt::format("the launching thread is {}", name_of(why).title);
  return candidate;
}

// The time is the network's or another rank's, so one process's replay cannot say what can be had.
std::optional<Candidate> find_host_collective(const ProcessAnalysis& analysis) {
  LostHostTime waits(analysis);
  waits.add_spans([](const HostSpan& span) { return span.why == Why::kCollective; });
  if (waits.empty()) return {};
  Finding finding = waits.candidate().finding;
  finding.concerned = waits.idle();
  finding.title = fmt::format("Collectives on the host take {}", analysis.time_per_step(waits.total()));
  finding.advice =
      "exchange GPU data with NCCL, or less often; a trace of every rank shows whether one is late";
  finding.verdict = Verdict::kCommunicationBound;
  finding.reason = "it waits while the ranks communicate through the host";
  return Candidate{std::move(finding)};
}

Cause held_by(std::string_view name, std::optional<Candidate> (*find)(const ProcessAnalysis&)) {
  return {.name = name, .parent = "host_work", .in_process = find, .preference = kSpecificFix};
}

}  // namespace

Cause garbage_collection_cause() { return held_by("garbage_collection", find_garbage_collection); }
Cause gil_contention_cause() { return held_by("gil_contention", find_gil_contention); }
Cause blocked_cause() { return held_by("blocked", find_blocked); }
Cause host_collective_cause() { return held_by("host_collective", find_host_collective); }

}  // namespace gpuinject::analyze
