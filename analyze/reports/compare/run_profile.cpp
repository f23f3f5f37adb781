#include "analyze/reports/compare/run_profile.h"

#include <numeric>
#include <utility>

#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/analysis/timeline/range_work.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"
#include "analyze/model/each_call.h"
#include "analyze/reports/compare/slices.h"

namespace gpuinject::analyze {
namespace {

// The counts and times of one process's records, by the index of their name.
class Tally {
 public:
  Tally(const Slices& slices, size_t names) : slices_(slices), sums_(names), counts_(names) {}

  // Returns whether `when` is in a slice.
  bool add(Index name, Time when, Time duration) {
    const std::optional<size_t> slice = slices_.issuing(when);
    if (!slice) return false;
    sums_[name].add(*slice, static_cast<double>(duration));
    ++counts_[name];
    return true;
  }

  // `describe` gives the full and the short name for an index.
  template <class Describe>
  void move_to(Profile& profile, ItemKind kind, Describe describe) const {
    for (Index name = 0; name < counts_.size(); ++name) {
      if (counts_[name] == 0) continue;
      const auto [full_name, short_name] = describe(name);
      profile.items[{kind, full_name}] +=
          Item{short_name, slices_.mean(counts_[name]), sums_[name].over(slices_.size())};
    }
  }

 private:
  const Slices& slices_;
  std::vector<StepSums> sums_;
  std::vector<int64_t> counts_;
};

Item launch_item(const KernelConfig& config) {
  const schema::LaunchConfig& launch = config.launch;
  const auto positive = [](int64_t value) { return value > 0 ? value : kUnknown; };
  const std::array values = {launch.registers, positive(config.threads_per_block()),
                             positive(config.blocks()), config.shared_bytes(), launch.local_bytes};
  Item item;
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] != kUnknown) item.launch[index] = {values[index], values[index]};
  }
  return item;
}

void add_gpu_work(const Trace& trace, const Process& process, const Slices& slices, Profile& profile) {
  Tally tally(slices, trace.operation_names.size());
  std::vector<bool> used(trace.configs.size());
  for (const Operation& operation : process.operations) {
    const bool counted =
        operation.selected && tally.add(operation.name, operation.issued, operation.duration());
    if (!counted || operation.config == kNone) continue;
    used[operation.config] = true;
    profile.blocks += slices.mean(trace.configs[operation.config].blocks());
  }
  tally.move_to(profile, ItemKind::kGpuWork, [&](Index name) {
    return std::pair(trace.operation_names[name].name, trace.operation_names[name].short_name);
  });
  for (Index index = 0; index < used.size(); ++index) {
    const KernelConfig& config = trace.configs[index];
    if (used[index])
      profile.items[{ItemKind::kGpuWork, trace.operation_names[config.name].name}] += launch_item(config);
  }
}

void add_operators(const Trace& trace, const Process& process, const Slices& slices, Profile& profile) {
  std::map<std::string, Index> numbers;
  std::vector<std::string> names;
  std::vector<Index> of_origin(trace.origins.size(), kNone);
  Tally tally(slices, trace.origins.size());
  for (const Operation& operation : process.operations) {
    const Origin& origin = trace.origin(operation.origin);
    if (!operation.selected || origin.operator_name.empty()) continue;
    Index& number = of_origin[operation.origin];
    if (number == kNone) {
      const std::string name =
          operator_kind(origin) + (origin.module.empty() ? "" : " in ") + origin.folded_module;
      number = numbers.try_emplace(name, names.size()).first->second;
      if (number == names.size()) names.push_back(name);
    }
    tally.add(number, operation.issued, operation.duration());
  }
  tally.move_to(profile, ItemKind::kOperator,
                [&](Index number) { return std::pair(names[number], names[number]); });
}

void add_calls(const Trace& trace, const Process& process, const Slices& slices, Profile& profile) {
  Tally tally(slices, trace.call_names.size());
  int64_t launches = 0;
  for_each_selected_call(trace, process, [&](const Call& call) {
    const bool counted = tally.add(process.site_of(call).name, call.start, slices.duration_of(call));
    launches += counted && call.first_operation != kNone && trace.name_of(process, call).launches() ? 1 : 0;
  });
  tally.move_to(profile, ItemKind::kCall, [&](Index name) {
    return std::pair(trace.call_names[name].name, trace.call_names[name].name);
  });
  profile.launches = std::max(profile.launches, slices.mean(launches));
}

// Follows add_calls.
void add_waiting(const Trace& trace, const Process& process, const Waits& waits, const Slices& slices,
                 Profile& profile) {
  std::vector<Time> waited(trace.call_names.size());
  for (const Wait& wait : waits.all) {
    const Call& call = process.calls[wait.call];
    if (call.selected && slices.issuing(call.start))
      waited[process.site_of(call).name] += std::min(wait.duration(), slices.duration_of(call));
  }
  for (Index name = 0; name < waited.size(); ++name) {
    const auto item = profile.items.find({ItemKind::kCall, trace.call_names[name].name});
    if (item == profile.items.end()) continue;
    // A loop of polls waits between its calls too.
    item->second.waiting = std::min(item->second.waiting + slices.mean(waited[name]), item->second.time.mean);
  }
}

void add_ranges(const Trace& trace, const Process& process, const Slices& slices, Profile& profile) {
  Tally host(slices, trace.range_names.size());
  Tally gpu(slices, trace.range_names.size());
  for_each_range_work(process, [&](const RangeWork& work) {
    const Range& range = process.threads[work.thread].ranges[work.range];
    // A range around a step, or around everything, would be credited with any change.
    if (range.duration() == 0 || !process.selection.contains(range.start) ||
        !slices.is_part_of_one(range.interval(), trace.range_names[range.name].name)) {
      return;
    }
    host.add(range.name, range.start, range.duration());
    if (work.operations > 0) gpu.add(range.name, range.start, work.gpu_time);
  });
  const auto describe = [&](Index name) {
    return std::pair(trace.range_names[name].name, trace.range_names[name].name);
  };
  host.move_to(profile, ItemKind::kRange, describe);
  gpu.move_to(profile, ItemKind::kRangeWork, describe);
}

// Visits the selected stalls, except launches into a full queue, which no change to the program removes.
template <class Visit>
void for_each_stall(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
                    Visit visit) {
  for (const Stall& stall : timeline.stalls) {
    bool only_queue = true;
    for_each_wait(timeline.waits, stall,
                  [&](const Wait& wait) { only_queue &= wait.kind == WaitKind::kFullQueue; });
    if (!only_queue && is_selected(trace, process, stall)) visit(stall);
  }
}

double busy_variance(const Timeline& timeline, const Slices& slices) {
  std::vector<OverlapCursor> gpus;
  gpus.reserve(timeline.used_gpus.size());
  for (const Index gpu : timeline.used_gpus) gpus.emplace_back(timeline.busy[gpu]);
  StepSums busy;
  for (size_t slice = 0; slice < slices.size(); ++slice) {
    for (OverlapCursor& gpu : gpus)
      busy.add(slice, share_of(gpu.overlap(slices.time_of(slice)), std::ssize(gpus)));
  }
  return busy.over(slices.size()).variance;
}

// A step far slower than the others is part of how the program runs, and no measure of chance. So it counts
// in the mean in full, and here only as a step that is a little slow.
double variance_of_mean(const BigVector<Time>& times) {
  constexpr Time kMostDeviations = 5;
  const Time typical = median(times);
  BigVector<Time> deviations;
  for (const Time time : times) deviations.push_back(std::abs(time - typical));
  const Time limit = kMostDeviations * median(deviations, Middle::kLower);
  StepSums sums;
  for (size_t step = 0; step < times.size(); ++step)
    sums.add(step, static_cast<double>(std::clamp(times[step] - typical, -limit, limit)));
  return sums.over(times.size()).variance;
}

void add_budgets(const Trace& trace, const Timeline& timeline, const Slices& slices, Profile& profile) {
  constexpr std::pair<Measure Profile::*, Time Budgets::*> kParts[] = {
      {&Profile::gpu_busy, &Budgets::gpu_busy},       {&Profile::gpu_idle, &Budgets::gpu_idle},
      {&Profile::launching, &Budgets::launching},     {&Profile::waiting, &Budgets::waiting},
      {&Profile::other_calls, &Budgets::other_calls}, {&Profile::outside_cuda, &Budgets::outside_cuda}};
  BigVector<Time> times;
  OverlapCursor window(trace.window);
  for (size_t slice = 0; slice < slices.size(); ++slice)
    times.push_back(window.overlap(slices.time_of(slice)));
  profile.time = {slices.mean(std::reduce(times.begin(), times.end())), variance_of_mean(times)};
  const Budgets budgets = measure_budgets(trace, timeline, timeline.used_gpus, trace.window & slices.time());
  // The parts sum to the step, so its noise stands for theirs.
  for (const auto& [measure, part] : kParts)
    profile.*measure = {slices.mean(budgets.*part), profile.time.variance};
  // The GPU's work is often far steadier than the host's.
  profile.gpu_busy.variance = busy_variance(timeline, slices);
}

// `slices_of` gives the slices for the index of a process.
template <class SlicesOf>
Profile profile_of(const Trace& trace, const Timeline& timeline, Index main_process, SlicesOf slices_of) {
  Profile profile;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const Slices& slices = slices_of(index);
    add_gpu_work(trace, process, slices, profile);
    add_operators(trace, process, slices, profile);
    add_calls(trace, process, slices, profile);
    add_waiting(trace, process, timeline.processes[index].waits, slices, profile);
    add_ranges(trace, process, slices, profile);
    int64_t waits = 0;
    for_each_stall(trace, process, timeline.processes[index],
                   [&](const Stall& stall) { waits += slices.issuing(stall.start) ? 1 : 0; });
    profile.waits = std::max(profile.waits, slices.mean(waits));
    if (index != main_process) continue;
    profile.samples = slices.size();
    add_budgets(trace, timeline, slices, profile);
  }
  return profile;
}

void add_stall_times(const Trace& trace, const Timeline& timeline, RunProfile& run) {
  for (Index index = 0; index < trace.processes.size(); ++index) {
    Time waited = 0;
    Time idle = 0;
    for_each_stall(trace, trace.processes[index], timeline.processes[index], [&](const Stall& stall) {
      waited += stall.waited;
      idle += stall.idle_after;
    });
    run.stall_time = std::max(run.stall_time, waited);
    run.stall_idle = std::max(run.stall_idle, idle);
  }
}

}  // namespace

void widen(Extent& extent, const Extent& other) {
  if (!other) return;
  extent = extent ? std::pair(std::min(extent->first, other->first), std::max(extent->second, other->second))
                  : other;
}

Item& Item::operator+=(const Item& other) {
  if (short_name.empty()) short_name = other.short_name;
  calls += other.calls;
  time += other.time;
  waiting += other.waiting;
  for (size_t index = 0; index < launch.size(); ++index) widen(launch[index], other.launch[index]);
  return *this;
}

RunProfile profile_run(const Trace& trace) {
  const Run analysed(trace);
  const Timeline& timeline = analysed.timeline();
  const Diagnosis& diagnosis = analysed.diagnosis();
  const auto uses_gpu = [](const Process& process) { return !process.operations.empty(); };
  const bool whole_graphs = has_whole_graphs(trace);
  RunProfile run{.path = trace.path,
                 .completeness = check_completeness(trace),
                 .why_empty = whole_graphs ? "" : why_no_kernels(trace),
                 .has_whole_graphs = whole_graphs,
                 .processes = static_cast<size_t>(
                     std::count_if(trace.processes.begin(), trace.processes.end(), uses_gpu)),
                 .gpus = timeline.used_gpus.size(),
                 .wall = trace.wall(),
                 .verdict = diagnosis.verdict,
                 .findings = diagnosis.findings,
                 .steady = diagnosis.steady};
  if (trace.processes.empty()) return run;
  run.is_one_range =
      !trace.filter.range.empty() && trace.processes[analysed.main_process()].selection.size() == 1;
  add_stall_times(trace, timeline, run);
  const Slices whole = Slices::of_run(trace, diagnosis.main_part.hull());
  run.per_run =
      profile_of(trace, timeline, analysed.main_process(), [&](Index) -> const Slices& { return whole; });

  const Steps& steps = analysed.steps()[analysed.main_process()];
  // Where processes follow each other, the steps of one do not stand for the run.
  if (!steps.is_main_loop || 2 * steps.main_part.length() < diagnosis.steady.wall) return run;
  // A first step that encloses all later ones leaves them no time.
  if (Slices::of_steps(steps).time().empty()) return run;
  run.steps = steps.all.size();
  run.step_range = steps.range_name;
  // Ranks drift apart, so each is cut at its own steps if they are the same steps.
  run.per_step = profile_of(trace, timeline, analysed.main_process(), [&](Index index) {
    const Steps& own = analysed.steps()[index];
    return Slices::of_steps(own.all.size() == steps.all.size() && !own.steady().empty() ? own : steps);
  });
  return run;
}

}  // namespace gpuinject::analyze
