// Many small copies, either way, each with a wait.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A trip with the calls that lead up to it since the thread's previous one.
struct TripCycle {
  const Stall* stall = nullptr;
  Index first_call = kNone;
  Index last_call = 0;
  Time start = 0;
  Time kernel_time = 0;
  int kernels = 0;
  bool close = false;  // to the previous trip
  bool in_burst = false;
};

TripCycle measure_cycle(const ProcessAnalysis& analysis, const Stall& stall, const TripCycle* previous) {
  TripCycle cycle{.stall = &stall,
                  .last_call = analysis.timeline.waits.all[stall.last_wait].last_call,
                  .start = stall.start};
  if (previous == nullptr || stall.end - previous->stall->end > kLongestTrip) return cycle;
  cycle.first_call = previous->last_call + 1;
  cycle.start = previous->stall->end;
  for (Index index = cycle.first_call; index <= cycle.last_call; ++index) {
    const Call& call = analysis.process.calls[index];
    if (analysis.process.thread_of(call) != stall.thread) continue;
    for (const Operation& operation : analysis.process.operations_of(call)) {
      if (operation.crosses_bus() && operation.bytes <= kSmallCopyBytes) continue;
      cycle.kernel_time += operation.duration();
      ++cycle.kernels;
    }
  }
  cycle.close = cycle.kernel_time <= std::min(kMostKernelTimeInTrip, (stall.end - cycle.start) / 3);
  return cycle;
}

void mark_bursts(BigVector<TripCycle>& cycles) {
  for (size_t first = 0, last = 1; first < cycles.size(); first = last++) {
    while (last < cycles.size() && cycles[last].close) ++last;
    for (size_t index = first; last - first >= kFewestTrips && index < last; ++index)
      cycles[index].in_burst = true;
  }
}

std::vector<BigVector<TripCycle>> cycles_by_thread(const ProcessAnalysis& analysis) {
  std::vector<BigVector<TripCycle>> threads(analysis.process.threads.size());
  analysis.for_each_stall([&](const Stall& stall) {
    BigVector<TripCycle>& cycles = threads[stall.thread];
    if (stall.small_copy != kNone)
      cycles.push_back(measure_cycle(analysis, stall, cycles.empty() ? nullptr : &cycles.back()));
  });
  for (BigVector<TripCycle>& cycles : threads) mark_bursts(cycles);
  return threads;
}

void drop_trip(const ProcessAnalysis& analysis, const TripCycle& cycle, Edits& fix) {
  for_each_wait(analysis.timeline.waits, *cycle.stall,
                [&](const Wait& wait) { fix.edit_call(wait.call, Edits::kNoWait); });
  if (!cycle.close || !cycle.in_burst) return;
  fix.edit_operation(cycle.stall->small_copy, Edits::kRemoved);
  if (cycle.kernels > kMostKernelsToBatch) return;
  const Process& process = analysis.process;
  Time previous_end = cycle.start;
  for (Index index = cycle.first_call; index <= cycle.last_call; ++index) {
    const Call& call = process.calls[index];
    const bool own =
        process.thread_of(call) == cycle.stall->thread || analysis.timeline.waits.find(index) != nullptr;
    if (!own || process.kind_of(call) == CallKind::kGetter) continue;
    fix.edit_call(index,
                  Edits::kNoCall | (call.start - previous_end < kShortHostGap ? Edits::kNoGapBefore : 0));
    previous_end = call.end;
    for (size_t offset = 0; offset < process.operations_of(call).size(); ++offset) {
      fix.edit_operation(call.first_operation + offset, Edits::kRemoved);
    }
  }
}

std::string describe_trip(const ProcessAnalysis& analysis, const TripCycle& cycle, Time mean,
                          Time mean_gpu_time) {
  const Process& process = analysis.process;
  const Operation& copy = process.operations[cycle.stall->small_copy];
  const Operation& awaited =
      process.operations[cycle.stall->awaited != kNone ? cycle.stall->awaited : cycle.stall->small_copy];
  const bool polls = analysis.timeline.waits.all[cycle.stall->first_wait].kind == WaitKind::kPolling;
  const std::string kernel = awaited.is_kernel() ? analysis.trace.name_of(awaited).short_name + " → " : "";
  const std::string size = format_bytes(static_cast<double>(copy.bytes));
  const std::string trip =
      copy.copies_to_host() ? fmt::format("{}{} → copy {} to the host", kernel, polls ? "poll" : "wait", size)
                            : fmt::format("copy {} to the GPU → wait", size);
  return fmt::format("{}: {} for {} of GPU work", trip, format_duration(mean),
                     format_duration(mean_gpu_time));
}

std::optional<Candidate> find_round_trips(const ProcessAnalysis& analysis) {
  const std::vector<BigVector<TripCycle>> threads = cycles_by_thread(analysis);
  size_t all_trips = 0;
  for (const BigVector<TripCycle>& cycles : threads) all_trips += cycles.size();
  const auto steps = static_cast<size_t>(analysis.steps_in_main_part());
  const bool many_each_step = steps > 0 && all_trips >= kFewestTrips * steps;
  if (!analysis.steps.range_name.empty() && all_trips < 2 * steps) return {};

  Edits fix(analysis.process);
  Instances trips;
  PlaceTally places(analysis.places);
  int64_t reads = 0;
  BigVector<const TripCycle*> counted_cycles;
  for (const BigVector<TripCycle>& cycles : threads) {
    for (const TripCycle& cycle : cycles) {
      if (!cycle.in_burst && !many_each_step) continue;
      const Operation& copy = analysis.process.operations[cycle.stall->small_copy];
      const Interval time{
          cycle.close ? cycle.start : std::max(cycle.stall->start, std::min(copy.start, cycle.stall->end)),
          cycle.stall->end};
      trips.add(time);
      places
          .with(figures_of(counted_cycles.size(), time.length(),
                           copy.duration() + (cycle.close ? cycle.kernel_time : 0)))
          .add_stall(analysis.process, analysis.timeline.waits, *cycle.stall, time.length());
      counted_cycles.push_back(&cycle);
      reads += copy.copies_to_host() ? 1 : 0;
      // The first trip of a burst is the one that stays.
      if (cycle.close || !cycle.in_burst) drop_trip(analysis, cycle, fix);
    }
  }
  if (trips.count() < kFewestTripsInAll) return {};
  Finding finding = trips.finding(analysis);
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  const TripCycle* example = counted_cycles[each.example];
  if (all_trips < 2 * steps &&
      analysis.process.operations[example->stall->small_copy].bytes > kLargestScalarBytes)
    return {};

  const bool reading = finding.places.empty()
                           ? 2 * reads >= trips.count()
                           : analysis.process.operations[example->stall->small_copy].copies_to_host();
  finding.title =
      fmt::format("{} to the GPU{}", counted(trips.count(), "round trip"), analysis.per_step(trips.count()));
  finding.evidence = describe_trip(analysis, *example, each.time(0), each.time(1));
  finding.advice =
      reading ? "copy the whole array once a step, or move the loop into a kernel"
              : "gather the values on the host and upload them in one copy, or create them on the GPU";
  finding.assumption = "one trip a step does the work of all, and the host's loop around them goes too";
  finding.verdict = Verdict::kWaitBound;
  finding.reason = reading ? "the host fetches small results one at a time and waits for each"
                           : "the host sends small pieces of data one at a time and waits for each";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause round_trips_cause() {
  return {.name = "round_trips",
          .in_process = find_round_trips,
          .preference = kFixOfWholeLoop,
          .is_inner_loop = true};
}

}  // namespace gpuinject::analyze
