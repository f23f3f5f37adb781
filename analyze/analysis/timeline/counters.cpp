#include "analyze/analysis/timeline/counters.h"

#include <cmath>
#include <map>
#include <queue>

namespace gpuinject::analyze {

void for_each_queue_depth(const Process& process, const std::function<void(int64_t, Time, int64_t)>& visit) {
  using Ending = std::pair<Time, int64_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  std::map<int64_t, int64_t> depths;
  const auto end_until = [&](Time time) {
    for (; !endings.empty() && endings.top().first <= time; endings.pop()) {
      const auto [end, device] = endings.top();
      visit(device, end, --depths[device]);
    }
  };
  for (const Operation& operation : process.operations) {
    end_until(operation.issued);
    const int64_t device = process.streams[operation.stream].device;
    endings.emplace(std::max(operation.end, operation.issued), device);
    visit(device, operation.issued, ++depths[device]);
  }
  end_until(kForever);
}

std::vector<HardwareTrack> hardware_tracks(const Process& process) {
  std::vector<HardwareTrack> tracks;
  const auto add = [&](int64_t device, std::string_view name, std::string_view unit, Time time,
                       double level) {
    if (std::isnan(level) || level < 0 || !process.window.contains(time)) return;
    auto track = std::ranges::find_if(
        tracks, [&](const auto& one) { return one.device == device && one.name == name; });
    if (track == tracks.end()) track = tracks.insert(track, {device, name, unit});
    if (track->levels.empty() || track->levels.back().value != level) track->levels.push_back({time, level});
  };
  for (const CounterSample& sample : process.counter_samples) {
    const auto& shares = sample.shares;
    for (const auto& [name, share] :
         {std::pair{"memory bandwidth", shares[schema::kDramRead] + shares[schema::kDramWrite]},
          {"instructions", shares[schema::kInstructions]},
          {"tensor cores", shares[schema::kTensorCores]},
          {"L2 cache", shares[schema::kL2]},
          {"occupancy", shares[schema::kWarps]}})
      add(sample.device, name, "%", sample.time.start, std::round(100 * share));
  }
  for (const schema::GpuState& state : process.gpu_states) {
    add(state.device, "clock", "MHz", state.time_ns, static_cast<double>(state.sm_mhz));
    add(state.device, "power", "W", state.time_ns, std::round(static_cast<double>(state.power_mw) / 1000));
    add(state.device, "temperature", "°C", state.time_ns, static_cast<double>(state.celsius));
  }
  return tracks;
}

}  // namespace gpuinject::analyze
