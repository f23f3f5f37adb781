// Many small copies, either way, each with a wait.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kFewestTrips = 4;  // in a burst, or in a step
constexpr int64_t kFewestInAll = 32;
// One copy a step is no fault. Where the steps are only guessed, a loop of copies this small is still one.
constexpr int64_t kLargestScalarBytes = 256;
// Trips follow each other closely if little else happens between them.
constexpr Time kLongestUnit = 1 * kMillisecond;
constexpr Time kMostKernelTimeInUnit = 50 * kMicrosecond;
// With more kernels than this, they are the program's real work, and batching the reads will not remove them.
constexpr int kMostKernelsToBatch = 2;

// A trip with the calls that lead up to it since the thread's previous one.
struct Unit {
  const Stall* stall = nullptr;
  Index first_call = kNone;
  Index last_call = 0;
  Time start = 0;
  Time kernel_time = 0;
  int kernels = 0;
  bool close = false;  // to the previous trip
  bool in_burst = false;
};

Unit measure_unit(const Subject& subject, const Stall& stall, const Unit* previous) {
  Unit unit{.stall = &stall,
            .last_call = subject.timeline.waits.all[stall.last_wait].last_call,
            .start = stall.start};
  if (previous == nullptr || stall.end - previous->stall->end > kLongestUnit) return unit;
  unit.first_call = previous->last_call + 1;
  unit.start = previous->stall->end;
  for (Index index = unit.first_call; index <= unit.last_call; ++index) {
    const Call& call = subject.process.calls[index];
    if (subject.process.thread_of(call) != stall.thread) continue;
    for (const Operation& operation : subject.process.operations_of(call)) {
      if (operation.crosses_bus() && operation.bytes <= kSmallCopyBytes) continue;
      unit.kernel_time += operation.duration();
      ++unit.kernels;
    }
  }
  unit.close = unit.kernel_time <= std::min(kMostKernelTimeInUnit, (stall.end - unit.start) / 3);
  return unit;
}

void mark_bursts(BigVector<Unit>& units) {
  for (size_t first = 0, last = 1; first < units.size(); first = last++) {
    while (last < units.size() && units[last].close) ++last;
    for (size_t index = first; last - first >= kFewestTrips && index < last; ++index)
      units[index].in_burst = true;
  }
}

std::vector<BigVector<Unit>> units_by_thread(const Subject& subject) {
  std::vector<BigVector<Unit>> threads(subject.process.threads.size());
  subject.for_each_stall([&](const Stall& stall) {
    BigVector<Unit>& units = threads[stall.thread];
    if (stall.small_copy != kNone)
      units.push_back(measure_unit(subject, stall, units.empty() ? nullptr : &units.back()));
  });
  for (BigVector<Unit>& units : threads) mark_bursts(units);
  return threads;
}

void drop_trip(const Subject& subject, const Unit& unit, Change& fix) {
  for_each_wait(subject.timeline.waits, *unit.stall,
                [&](const Wait& wait) { fix.edit_call(wait.call, Change::kNoWait); });
  if (!unit.close || !unit.in_burst) return;
  fix.edit_operation(unit.stall->small_copy, Change::kRemoved);
  if (unit.kernels > kMostKernelsToBatch) return;
  const Process& process = subject.process;
  Time previous_end = unit.start;
  for (Index index = unit.first_call; index <= unit.last_call; ++index) {
    const Call& call = process.calls[index];
    const bool own =
        process.thread_of(call) == unit.stall->thread || subject.timeline.waits.find(index) != nullptr;
    if (!own || process.kind_of(call) == CallKind::kGetter) continue;
    fix.edit_call(index,
                  Change::kNoCall | (call.start - previous_end < kShortHostGap ? Change::kNoGapBefore : 0));
    previous_end = call.end;
    for (size_t offset = 0; offset < process.operations_of(call).size(); ++offset) {
      fix.edit_operation(call.first_operation + offset, Change::kRemoved);
    }
  }
}

std::string describe_trip(const Subject& subject, const Unit& unit, Time mean, Time mean_gpu_time) {
  const Process& process = subject.process;
  const Operation& copy = process.operations[unit.stall->small_copy];
  const Operation& awaited =
      process.operations[unit.stall->awaited != kNone ? unit.stall->awaited : unit.stall->small_copy];
  const bool polls = subject.timeline.waits.all[unit.stall->first_wait].kind == WaitKind::kPolling;
  const std::string kernel = awaited.is_kernel() ? subject.trace.name_of(awaited).short_name + " → " : "";
  const std::string size = format_bytes(static_cast<double>(copy.bytes));
  const std::string trip =
      copy.copies_to_host() ? fmt::format("{}{} → copy {} to the host", kernel, polls ? "poll" : "wait", size)
                            : fmt::format("copy {} to the GPU → wait", size);
  return fmt::format("{}: {} for {} of GPU work", trip, format_duration(mean),
                     format_duration(mean_gpu_time));
}

}  // namespace

std::optional<Suspect> find_round_trips(const Subject& subject) {
  const std::vector<BigVector<Unit>> threads = units_by_thread(subject);
  size_t all_trips = 0;
  for (const BigVector<Unit>& units : threads) all_trips += units.size();
  const auto steps = static_cast<size_t>(subject.steps_in_focus());
  const bool many_each_step = steps > 0 && all_trips >= kFewestTrips * steps;
  if (!subject.steps.range_name.empty() && all_trips < 2 * steps) return {};

  Change fix(subject.process);
  Instances trips;
  PlaceTally places(subject.places);
  Time gpu_time = 0;
  int64_t reads = 0;
  const Unit* example = nullptr;
  for (const BigVector<Unit>& units : threads) {
    for (size_t index = 0; index < units.size(); ++index) {
      const Unit& unit = units[index];
      if (!unit.in_burst && !many_each_step) continue;
      const Operation& copy = subject.process.operations[unit.stall->small_copy];
      const Interval time{
          unit.close ? unit.start : std::max(unit.stall->start, std::min(copy.start, unit.stall->end)),
          unit.stall->end};
      trips.add(time);
      places.add_stall(subject.process, subject.timeline.waits, *unit.stall, time.length());
      gpu_time += copy.duration() + (unit.close ? unit.kernel_time : 0);
      reads += copy.copies_to_host() ? 1 : 0;
      if (example == nullptr || (unit.close && (!example->close || index <= units.size() / 2)))
        example = &unit;
      // The first trip of a burst is the one that stays.
      if (unit.close || !unit.in_burst) drop_trip(subject, unit, fix);
    }
  }
  if (trips.count() < kFewestInAll) return {};
  if (all_trips < 2 * steps &&
      subject.process.operations[example->stall->small_copy].bytes > kLargestScalarBytes)
    return {};

  const bool reading = 2 * reads >= trips.count();
  Finding finding = trips.finding(subject);
  finding.title =
      fmt::format("{} to the GPU{}", counted(trips.count(), "round trip"), subject.per_step(trips.count()));
  finding.evidence = describe_trip(subject, *example, trips.mean(), gpu_time / trips.count());
  finding.advice =
      reading ? "copy the whole array once a step, or move the loop into a kernel"
              : "gather the values on the host and upload them in one copy, or create them on the GPU";
  finding.assumption = "one trip a step does the work of all, and the host's loop around them goes too";
  finding.places = places.places();
  finding.verdict = Verdict::kWaitBound;
  finding.reason = reading ? "the host fetches small results one at a time and waits for each"
                           : "the host sends small pieces of data one at a time and waits for each";
  return Suspect{std::move(finding), std::move(fix)};
}

}  // namespace gpuinject::analyze
