// The GPU lowers its clock under load, for heat or power.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// NVML's bits.
constexpr int64_t kPowerLimit = 4;
constexpr int64_t kHeat = 32 | 64;
constexpr int64_t kPowerSupply = 128;
constexpr int64_t kAnyThrottle = kPowerLimit | 8 | kHeat | kPowerSupply;

bool is_throttled(const schema::GpuState& state) {
  return state.reasons > 0 && (state.reasons & kAnyThrottle) != 0 && state.sm_mhz > 0;
}

// Large products take any GPU to the power limit that it came with. That is its design, not a fault.
bool is_by_design(const schema::GpuState& state) {
  return (state.reasons & kAnyThrottle) == kPowerLimit &&
         state.power_limit_mw >= state.default_power_limit_mw;
}

const schema::GpuState* state_during(const ProcessAnalysis& analysis, const Operation& kernel) {
  const BigVector<schema::GpuState>& states = analysis.process.gpu_states;
  const int64_t device = analysis.process.streams[kernel.stream].device;
  const schema::GpuState* next =
      std::partition_point(states.begin(), states.end(), [&](const schema::GpuState& state) {
        return std::pair(state.device, state.time_ns) <=
               std::pair(device, kernel.start + kernel.duration() / 2);
      });
  return next != states.begin() && next[-1].device == device ? next - 1 : nullptr;
}

// The highest that the GPU ran at when nothing held it back.
int64_t free_clock(const Process& process, const schema::GpuState& throttled) {
  int64_t mhz = 0;
  for (const schema::GpuState& state : process.gpu_states) {
    if (state.device == throttled.device && !is_throttled(state)) mhz = std::max(mhz, state.sm_mhz);
  }
  return mhz > throttled.sm_mhz ? mhz : throttled.max_sm_mhz;
}

void explain(const schema::GpuState& state, Finding& finding) {
  const auto watts = [](int64_t milliwatts) { return milliwatts / 1000; };
  if ((state.reasons & kHeat) != 0) {
    finding.title = "The GPU slows down because it is too hot";
    if (state.celsius > 0) finding.evidence += fmt::format(", at {} °C", state.celsius);
    finding.advice =
        "have its cooling checked, or move to another GPU; nvidia-smi -q -d TEMPERATURE gives its limits";
  } else if ((state.reasons & kAnyThrottle) != kPowerLimit) {
    finding.title = "The GPU's hardware brakes its clock";
    finding.advice = "have its power supply and cooling checked, or move to another GPU";
  } else if (is_by_design(state)) {
    finding.title = "The GPU runs at its power limit";
    finding.advice = "nothing, since heavy arithmetic takes any GPU there; but timings will vary";
  } else {
    finding.title = fmt::format("The GPU's power limit is lowered to {} W", watts(state.power_limit_mw));
    finding.advice = fmt::format("ask an administrator for its default: nvidia-smi -pl {}",
                                 watts(state.default_power_limit_mw));
  }
}

std::optional<Candidate> find_throttled(const ProcessAnalysis& analysis) {
  if (std::ranges::none_of(analysis.process.gpu_states, is_throttled)) return {};
  struct Sum {
    Time time = 0;
    int64_t count = 0;
  };
  std::vector<Sum> unthrottled(analysis.trace.configs.size());
  for (const Operation& kernel : analysis.process.operations) {
    const schema::GpuState* state = kernel.is_kernel() ? state_during(analysis, kernel) : nullptr;
    if (state != nullptr && !is_throttled(*state))
      unthrottled[kernel.config] = {unthrottled[kernel.config].time + kernel.duration(),
                                    unthrottled[kernel.config].count + 1};
  }
  FasterWork work(analysis);
  std::map<std::pair<int64_t, int64_t>, int64_t> free_clocks;
  const schema::GpuState* worst = nullptr;
  double mhz_by_time = 0;
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    const schema::GpuState* state = kernel.is_kernel() ? state_during(analysis, kernel) : nullptr;
    if (state == nullptr || !is_throttled(*state)) return;
    const auto [free, is_new] = free_clocks.try_emplace({state->device, state->sm_mhz});
    if (is_new) free->second = free_clock(analysis.process, *state);
    const double clock = share_of(state->sm_mhz, free->second);
    if (clock <= 0 || clock > kThrottledClock) return;
    // A kernel that waits for memory loses little, which its own launches at the full clock show.
    const Sum& before = unthrottled[kernel.config];
    const Role role = analysis.facts.of(kernel).role;
    work.add(index, before.count > 0
                        ? std::clamp(share_of(before.time / before.count, kernel.duration()), clock, 1.0)
                    : role <= Role::kAttention ? clock
                                               : 1);
    mhz_by_time += static_cast<double>(state->sm_mhz) * static_cast<double>(kernel.duration());
    if (worst == nullptr ||
        std::pair(is_by_design(*state), state->sm_mhz) < std::pair(is_by_design(*worst), worst->sm_mhz))
      worst = state;
  });
  if (worst == nullptr || share_of(work.total(), analysis.wall) < kLeastShareThrottled) return {};

  Finding finding{.evidence = fmt::format(
                      "{} of kernels ran at about {:.0f} MHz instead of {}", format_duration(work.total()),
                      mhz_by_time / static_cast<double>(work.total()), free_clock(analysis.process, *worst)),
                  .assumption = "it keeps its full clock",
                  .reason = "it lowers its clock under load"};
  explain(*worst, finding);
  Candidate candidate = work.candidate(std::move(finding), {});
  candidate.finding.places.clear();
  if (is_by_design(*worst)) {
    candidate.finding.standing = Standing::kRemark;
    candidate.finding.assumption.clear();
    candidate.finding.verdict.reset();
    candidate.fix.reset();
  }
  return candidate;
}

}  // namespace

Cause throttled_cause() { return {.name = "throttled", .in_process = find_throttled}; }

}  // namespace gpuinject::analyze
