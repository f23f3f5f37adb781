#include "analyze/diagnosis/subject.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

// Far slower than a step can be by chance, as with a compile.
bool has_costly_warm_up(const Steps& steps) {
  constexpr Time kManyTimes = 10;
  return std::any_of(steps.all.begin(), steps.all.begin() + steps.warm_up,
                     [&](const Step& step) { return step.time.length() > kManyTimes * steps.median; });
}

IntervalSet find_focus(const Trace& trace, const Process& process, const Steps& steps) {
  IntervalSet recorded = process.window - process.holes;
  if (process.operations.empty()) return recorded;
  const Interval whole = recorded.hull();
  Interval work = steps.work;
  // A piece about as short as a step is a piece of a step. And a stretch that the user chose is all wanted.
  const Time negligible = std::max(whole.length() / 50, steps.median + steps.median / 2);
  const bool chosen = trace.filter.limits_time();
  if (!has_costly_warm_up(steps) && (chosen || work.start - whole.start <= negligible))
    work.start = whole.start;
  if (chosen || whole.end - work.end <= negligible) work.end = whole.end;
  IntervalSet focus = recorded & IntervalSet(work);
  return focus.empty() ? recorded : focus;
}

}  // namespace

Subject::Subject(const Trace& trace, const Timeline& whole, const Places& places, Index index)
    : trace(trace),
      whole(whole),
      places(places),
      index(index),
      process(trace.processes[index]),
      timeline(whole.processes[index]),
      steps(find_steps(trace, process, timeline)),
      focus(find_focus(trace, process, steps)),
      wall(focus.length()),
      replay(trace, process, timeline) {}

Index Subject::main_gpu() const {
  std::vector<Time> work(trace.gpus.size());
  for (const Operation& operation : process.operations)
    work[process.streams[operation.stream].gpu] += operation.duration();
  return std::max_element(work.begin(), work.end()) - work.begin();
}

int64_t Subject::steps_in_focus() const {
  const bool has_warm_up = steps.warm_up > 0 && focus.contains(steps.all[0].host.end - 1);
  return static_cast<int64_t>(has_warm_up ? steps.all.size() : steps.steady().size());
}

std::string Subject::per_step(int64_t count) const {
  const double each = steps.is_main_loop ? share_of(count, steps_in_focus()) : 0;
  return each < 1.5 ? "" : fmt::format(", {} a step", format_count(std::llround(each)));
}

Time Subject::own_time(Index call) const {
  const Wait* wait = timeline.waits.find(call);
  const Call& own = process.calls[call];
  return wait == nullptr ? own.duration() : std::max<Time>(own.end - wait->end, 0);
}

}  // namespace gpuinject::analyze
