#include "analyze/render/html/chart_data.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/analysis/timeline/counters.h"
#include "analyze/reports/bins.h"
#include "analyze/reports/tail_lines.h"

namespace gpuinject::analyze::html {
namespace {

struct MemoryBin {
  int64_t peak = 0;
  int64_t last = 0;
};

struct MemorySeries {
  int64_t at_start = 0;
  int64_t peak = 0;
  std::map<size_t, MemoryBin> bins;
};

void add_memory_of(const Process& process, const std::string& owner, const TimeBins& bins, Interval whole,
                   std::vector<std::pair<std::string, MemorySeries>>& all) {
  std::map<std::string, MemorySeries> own;
  for_each_memory_level(process, [&](const std::string& space, Time time, int64_t bytes) {
    if (time > whole.end) return;
    MemorySeries& series = own[space];
    series.peak = time < whole.start ? bytes : std::max(series.peak, bytes);
    if (time < whole.start) {
      series.at_start = bytes;
    } else {
      MemoryBin& bin = series.bins[bins.bin_of(time)];
      bin = {std::max(bin.peak, bytes), bytes};
    }
  });
  for (auto& [space, series] : own) {
    if (series.peak > 0) all.emplace_back(owner + space, std::move(series));
  }
}

// The most that was in use in each bin.
Json levels(const MemorySeries& series, size_t bins) {
  std::vector<Json> peaks;
  int64_t level = series.at_start;
  for (size_t index = 0; index < bins; ++index) {
    const auto found = series.bins.find(index);
    const MemoryBin bin = found == series.bins.end() ? MemoryBin{level, level} : found->second;
    peaks.push_back(to_json(std::max(bin.peak, std::exchange(level, bin.last))));
  }
  return json_array(peaks);
}

}  // namespace

Json step_chart(const Run& run) {
  constexpr size_t kMostBars = 250;
  if (run.main_steps().all.empty()) return {};
  const Steps& steps = run.main_steps();
  const size_t steps_of_bar = (steps.all.size() + kMostBars - 1) / kMostBars;
  std::vector<Json> bars;
  for (size_t first = 0; first < steps.all.size(); first += steps_of_bar) {
    const std::span<const Step> group(&steps.all[first], std::min(steps_of_bar, steps.all.size() - first));
    Time total = 0;
    Interval slowest = group[0].time;
    for (const Step& step : group) {
      total += step.time.length();
      if (step.time.length() > slowest.length()) slowest = step.time;
    }
    bars.push_back(tuple(first + 1, group.size(), total / std::ssize(group), slowest.start, slowest.end));
  }
  return json_object({{"count", to_json(steps.all.size())},
                      {"warmUp", to_json(steps.warm_up)},
                      {"median", to_json(steps.median)},
                      {"range", to_json(steps.range_name)},
                      {"bars", json_array(bars)}});
}

Json latency_chart(const Run& run, const Tail& tail) {
  constexpr size_t kMostPoints = 1500, kMostExplained = 200;
  using Key = std::pair<Index, Index>;  // a process and an instance of it
  const auto instance_at = [&](Key key) -> const Step& {
    return tail.instances.by_process[key.first][key.second];
  };
  size_t count = 0;
  for (const BigVector<Step>& instances : tail.instances.by_process) count += instances.size();
  if (count == 0) return {};
  const Interval whole = run.trace.window.hull();
  const TimeBins bins(whole, kMostPoints);
  std::map<size_t, Key> slowest;
  for (Index process = 0; process < run.trace.processes.size(); ++process) {
    for (Index index = 0; index < tail.instances.by_process[process].size(); ++index) {
      const Interval time = instance_at({process, index}).time;
      const size_t bin = count > kMostPoints ? bins.bin_of(std::clamp(time.start, whole.start, whole.end - 1))
                                             : slowest.size();
      Key& kept = slowest.try_emplace(bin, process, index).first->second;
      if (time.length() > instance_at(kept).time.length()) kept = {process, index};
    }
  }
  std::map<Key, const SlowInstance*> points;
  for (const auto& [bin, key] : slowest) points[key] = nullptr;
  for (const SlowInstance& slow : std::span(tail.slow).first(std::min(tail.slow.size(), kMostExplained)))
    points[{slow.process, slow.index}] = &slow;
  Report latencies;
  add_latencies(latencies, tail, "");
  return json_object({{"sentence", to_json(std::get<Line>(latencies.blocks[0]).text)},
                      {"noun", to_json(tail.instances.noun())},
                      {"thinned", to_json(points.size() < count)},
                      {"points", json_array(points, [&](const auto& entry) {
                         const auto& [key, slow] = entry;
                         const Step& instance = instance_at(key);
                         if (slow == nullptr) {
                           return tuple(
                               instance.time.start, instance.time.end, key.first,
                               instance.name == kNone ? "" : run.trace.range_names[instance.name].name);
                         }
                         return tuple(instance.time.start, instance.time.end, key.first, slow->name,
                                      slow->why.title, describe_evidence(slow->why), slow->why.place.label);
                       })}});
}

Json hardware_charts(const Trace& trace) {
  constexpr size_t kMostTracks = 16;
  constexpr size_t kMostLevels = 24'000;
  std::vector<std::pair<const Process*, HardwareTrack>> tracks;
  for (const Process& process : trace.processes) {
    for (HardwareTrack& track : hardware_tracks(process)) {
      if (tracks.size() < kMostTracks) tracks.emplace_back(&process, std::move(track));
    }
  }
  size_t all_levels = 0;
  for (const auto& entry : tracks) all_levels += entry.second.levels.size();
  const size_t joined = all_levels / kMostLevels + 1;
  return json_array(tracks, [&](const auto& entry) {
    const auto& [process, track] = entry;
    std::vector<Json> starts, means;
    for (size_t first = 0; first < track.levels.size(); first += joined) {
      const auto time_at = [&, &levels = track.levels, end = process->window.hull().end](size_t index) {
        return index < levels.size() ? levels[index].from : end;
      };
      double sum = 0;
      for (size_t index = first; index < std::min(first + joined, track.levels.size()); ++index)
        sum += track.levels[index].value * static_cast<double>(time_at(index + 1) - time_at(index));
      starts.push_back(to_json(time_at(first)));
      means.push_back(to_json(std::llround(
          sum / static_cast<double>(std::max<Time>(time_at(first + joined) - time_at(first), 1)))));
    }
    const std::string owner = trace.processes.size() > 1 ? process->label() + " · " : "";
    return json_object({{"name", to_json(fmt::format("{}GPU {} {}", owner, track.device, track.name))},
                        {"unit", to_json(track.unit)},
                        {"end", to_json(process->window.hull().end)},
                        {"starts", json_array(starts)},
                        {"levels", json_array(means)}});
  });
}

Json memory_chart(const Trace& trace) {
  constexpr size_t kMostBins = 1000;
  constexpr size_t kMostSeries = 6;
  const Interval whole = trace.window.hull();
  const TimeBins bins(whole, kMostBins);
  std::vector<std::pair<std::string, MemorySeries>> all;
  for (const Process& process : trace.processes) {
    add_memory_of(process, trace.processes.size() > 1 ? process.label() + " · " : "", bins, whole, all);
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& left, const auto& right) { return left.second.peak > right.second.peak; });
  const size_t total = all.size();
  all.resize(std::min(total, kMostSeries));
  const Json series = json_array(all, [&](const auto& entry) {
    return json_object({{"name", to_json(entry.first)},
                        {"peak", to_json(entry.second.peak)},
                        {"levels", levels(entry.second, bins.size())}});
  });
  return json_object({{"start", to_json(bins[0].start)},
                      {"width", to_json(bins.width())},
                      {"total", to_json(total)},
                      {"series", series}});
}

}  // namespace gpuinject::analyze::html
