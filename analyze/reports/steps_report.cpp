#include <fmt/core.h>

#include "analyze/analysis/steps/sequences.h"
#include "analyze/analysis/steps/step_contents.h"
#include "analyze/analysis/steps/typical.h"
#include "analyze/base/units.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kMostCompared = 20;

struct StepMeasure {
  const char* key;
  const char* title;
  Unit unit;
  int64_t StepContents::*value;
};

constexpr StepMeasure kMeasures[] = {
    {"gpu_ns", "GPU work", Unit::kNanoseconds, &StepContents::gpu_time},
    {"waiting_ns", "waiting", Unit::kNanoseconds, &StepContents::waiting},
    {"outside_cuda_ns", "outside CUDA", Unit::kNanoseconds, &StepContents::outside_cuda},
    {"kernels", "kernels", Unit::kCount, &StepContents::kernels},
    {"launch_calls", "launches", Unit::kCount, &StepContents::launch_calls},
    {"copies", "copies", Unit::kCount, &StepContents::copies},
    {"stalls", "waits", Unit::kCount, &StepContents::stalls}};

Table with_measures(Table table) {
  for (const StepMeasure& measure : kMeasures)
    table.columns.push_back({measure.key, measure.title, measure.unit, true});
  return table;
}

void add_mean_steps(Report& report, const Process& process, const ProcessTimeline& timeline,
                    const Steps& steps) {
  Table& phases = report.add(with_measures({.key = "phases",
                                            .sentence = "The mean step:",
                                            .columns = {{"phase", "phase"},
                                                        {"steps", "steps", Unit::kCount},
                                                        {"duration_ns", "time", Unit::kNanoseconds}},
                                            .cut_by_top = false}));
  for (const auto& [name, part] :
       {std::pair("warm-up", std::span<const Step>(steps.all.begin(), steps.warm_up)),
        std::pair("steady", steps.steady())}) {
    if (part.empty()) continue;
    const auto count = static_cast<int64_t>(part.size());
    StepContents sum;
    Time time = 0;
    for (const Step& step : part) {
      const StepContents contents = contents_of(process, timeline, step);
      for (const StepMeasure& measure : kMeasures) sum.*measure.value += contents.*measure.value;
      time += step.time.length();
    }
    Row& row = phases.rows.emplace_back(Row{name, count, time / count});
    for (const StepMeasure& measure : kMeasures) {
      if (measure.unit == Unit::kCount) {
        row.emplace_back(share_of(sum.*measure.value, count));
      } else {
        row.emplace_back(sum.*measure.value / count);
      }
    }
  }
}

void add_slow_steps(Report& report, const Trace& trace, const Process& process,
                    const ProcessTimeline& timeline, const Steps& steps) {
  const Time slow_from = steps.median + steps.median / 4;
  std::vector<size_t> slow;
  for (size_t index = 0; index < steps.all.size(); ++index) {
    if (steps.all[index].time.length() > slow_from) slow.push_back(index);
  }
  report.set("slow_steps", slow.size());
  std::stable_sort(slow.begin(), slow.end(), [&](size_t left, size_t right) {
    return steps.all[left].time.length() > steps.all[right].time.length();
  });
  Table& table = report.add(
      Table{.key = "slow",
            .sentence = fmt::format(
                "{} took over a quarter longer than the median{}:", counted(slow.size(), "step"),
                slow.size() > kMostCompared ? fmt::format("; of these, the slowest {}", kMostCompared) : ""),
            .columns = {{"step", "step", Unit::kCount},
                        {"warm_up", ""},
                        {"duration_ns", "time", Unit::kNanoseconds},
                        {"difference", "what differs"}},
            .text_rows = 6});
  const StepComparer comparer(trace, process, timeline, typical_of(steps.steady()));
  for (const size_t index : std::span(slow).first(std::min(slow.size(), kMostCompared))) {
    table.rows.push_back({index + 1, index < steps.warm_up, steps.all[index].time.length(),
                          comparer.difference(steps.all[index])});
  }
}

void add_sequences(Report& report, const Trace& trace, const Process& process, const Steps& steps) {
  const std::span<const Step> steady = steps.steady();
  Table& table =
      report.add(Table{.key = "sequences",
                       .sentence = "Short kernels that often run in a row, and may be worth fusing:",
                       .columns = {{"kernels", "kernels"},
                                   {"length", "", Unit::kCount},
                                   {"count", "times", Unit::kCount},
                                   {"count_per_step", "a step", Unit::kCount, true},
                                   {"gpu_ns", "GPU time", Unit::kNanoseconds},
                                   {"launch_ns", "launching", Unit::kNanoseconds, true}},
                       .text_rows = 5});
  const Interval time =
      steady.empty() ? process.window.hull() : Interval{steady.front().host.start, steady.back().host.end};
  for (const KernelSequence& sequence : frequent_sequences(trace, process, time)) {
    std::string names;
    for (const Index name : sequence.names)
      names += (names.empty() ? "" : " → ") + trace.operation_names[name].short_name;
    table.rows.push_back({names, sequence.names.size(), sequence.count,
                          steady.empty() ? Value() : Value(share_of(sequence.count, steady.size())),
                          sequence.gpu_time, sequence.launch_time});
  }
}

}  // namespace

Table steps_table(const Run& run, Index index) {
  const Process& process = run.trace.processes[index];
  const ProcessTimeline& timeline = run.timeline().processes[index];
  const Steps& steps = run.steps()[index];
  Table each = with_measures({.columns = {{"step", "step", Unit::kCount},
                                          {"warm_up", "warm-up"},
                                          {"start_ns", "at", Unit::kInstant},
                                          {"duration_ns", "time", Unit::kNanoseconds}},
                              .text_rows = 0});
  each.next_row = [&process, &timeline, &all = steps.all, warm_up = steps.warm_up,
                   next = size_t{0}](Row& row) mutable {
    if (next == all.size()) return false;
    const Step& step = all[next++];
    const StepContents contents = contents_of(process, timeline, step);
    row = {next, next <= warm_up, step.host.start, step.time.length()};
    for (const StepMeasure& measure : kMeasures) row.emplace_back(contents.*measure.value);
    return true;
  };
  return each;
}

Report steps_report(const Run& run) {
  const Trace& trace = run.trace;
  Report report = start_report(trace);
  if (trace.processes.empty()) {
    report.say("The trace holds no process.");
    report.add(Table{});
    return report;
  }
  const Process& process = trace.processes[run.main_process()];
  const ProcessTimeline& own = run.timeline().processes[run.main_process()];
  const Steps& steps = run.main_steps();
  report.set("pid", process.info.pid);
  report.set("steps", steps.all.size());
  report.set("warm_up_steps", steps.warm_up);
  report.set("median_ns", steps.all.empty() ? Value() : Value(steps.median));
  report.set("range", known(steps.range_name));
  if (steps.all.empty()) {
    report.say(
        "No steps were found: no NVTX range repeats around most of the work, and the launches have no "
        "period. To mark steps, put a range around each.");
  } else {
    report.say(fmt::format("{}, {}. {} The steady ones take {} (median).", counted(steps.all.size(), "step"),
                           steps.range_name.empty()
                               ? (steps.are_requests() ? "found from a server's waits for work"
                                                       : "found from the order of the launches")
                               : "marked by the range " + steps.range_name,
                           steps.warm_up == 0   ? "None is warm-up."
                           : steps.warm_up == 1 ? "The first is warm-up."
                                                : fmt::format("The first {} are warm-up.", steps.warm_up),
                           format_duration(steps.median)));
  }
  if (trace.processes.size() > 1)
    report.say(fmt::format("This is pid {}; --pid chooses another.", process.info.pid), Style::kFaint);
  report.add(steps_table(run, run.main_process()));
  add_mean_steps(report, process, own, steps);
  add_slow_steps(report, trace, process, own, steps);
  add_sequences(report, trace, process, steps);
  return report;
}

}  // namespace gpuinject::analyze
