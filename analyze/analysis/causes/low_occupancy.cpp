// Registers, shared memory or spills limit a dominant kernel.
#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"
#include "analyze/model/occupancy.h"

namespace gpuinject::analyze {
namespace {

bool spills(const KernelConfig& config) {
  return config.launch.local_bytes >= kSpillBytes && config.launch.registers >= kRegistersWhenSpilling;
}

// A grid that does not fill the GPU once is not held back by occupancy.
bool is_limited(const KernelConfig& config, const std::optional<Occupancy>& occupancy) {
  if (!occupancy) return false;
  return spills(config) || (occupancy->share <= kLowOccupancy &&
                            occupancy->limit >= OccupancyLimit::kRegisters && occupancy->waves > 1);
}

std::string describe_limit(const KernelConfig& config, const Occupancy& occupancy) {
  const schema::LaunchConfig& launch = config.launch;
  std::string text =
      occupancy.limit == OccupancyLimit::kSharedMemory
          ? format_bytes(static_cast<double>(config.shared_bytes())) + " of shared memory a block"
          : fmt::format("{} registers a thread", launch.registers);
  text += fmt::format(" allow {} of {} threads: {} occupancy",
                      counted(occupancy.blocks_per_multiprocessor, "block"), config.threads_per_block(),
                      format_share(occupancy.share));
  return spills(config) ? fmt::format("{}; {} a thread spill to local memory", text,
                                      format_bytes(static_cast<double>(launch.local_bytes)))
                        : text;
}

// Only an identifier goes into the command, so that it is safe to paste whatever the name holds.
std::string ncu_command(const std::string& name) {
  const std::string head =
      name.substr(0, name.find_first_of("<(", name.starts_with("void (") ? name.find(')') : 1));
  const auto in_identifier = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_';
  };
  const auto last = std::find_if(head.rbegin(), head.rend(), in_identifier);
  const std::string function(std::find_if_not(last, head.rend(), in_identifier).base(), last.base());
  return fmt::format("ncu --set full -c 1 -k regex:{} ./app", function.empty() ? "." : function);
}

std::optional<Candidate> find_low_occupancy(const ProcessAnalysis& analysis) {
  std::vector<std::pair<Time, const Operation*>> by_config(analysis.trace.configs.size());
  analysis.for_each_operation([&](Index, const Operation& kernel) {
    if (kernel.is_kernel())
      by_config[kernel.config] = {by_config[kernel.config].first + kernel.duration(), &kernel};
  });
  std::map<Index, Time> limited_time;
  for (auto& [time, kernel] : by_config) {
    if (kernel == nullptr) continue;
    const KernelConfig& config = analysis.trace.configs[kernel->config];
    // A library's kernel trades occupancy for registers on purpose, and more warps cannot lift a kernel above
    // a roof.
    const std::optional<KernelLimit>& counted = analysis.limits[kernel->name];
    if (is_limited(config, theoretical_occupancy(config, analysis.device_of(*kernel))) &&
        analysis.facts.of(*kernel).library == nullptr && !(counted && counted->is_at_roof())) {
      limited_time[kernel->name] += time;
    } else {
      time = 0;
    }
  }
  const auto worst =
      std::max_element(limited_time.begin(), limited_time.end(),
                       [](const auto& left, const auto& right) { return left.second < right.second; });
  if (worst == limited_time.end() || share_of(worst->second, analysis.wall) < kDominantShare) return {};

  Instances kernels;
  PlaceTally places(analysis.places);
  const Operation* example = nullptr;
  analysis.for_each_operation([&](Index, const Operation& kernel) {
    if (kernel.name != worst->first || by_config[kernel.config].first == 0) return;
    kernels.add(kernel.interval());
    places.add_operation(analysis.process, kernel, kernel.duration());
    if (example == nullptr || by_config[kernel.config].first > by_config[example->config].first)
      example = &kernel;
  });
  if (example == nullptr) return {};
  const KernelConfig& config = analysis.trace.configs[example->config];
  const Occupancy occupancy =
      theoretical_occupancy(config, analysis.device_of(*example)).value_or(Occupancy{});
  const OperationName& name = analysis.trace.name_of(*example);
  const std::string_view limit = occupancy.share > kLowOccupancy ? "spills" : limit_name(occupancy.limit);
  Finding finding = kernels.finding(analysis);
  finding.title = fmt::format("{} is limited by its {}", name.short_name, limit);
  finding.evidence = describe_limit(config, occupancy);
  finding.advice = fmt::format("{}; confirm with: {}",
                               limit == "shared memory" ? "use less shared memory a block"
                                                        : "keep fewer values live, or set __launch_bounds__",
                               ncu_command(name.name));
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = fmt::format("{} dominates, and is limited by its {}", name.short_name, limit);
  return Candidate{std::move(finding)};
}

}  // namespace

Cause low_occupancy_cause() {
  return {.name = "low_occupancy", .in_process = find_low_occupancy, .checks = "occupancy"};
}

}  // namespace gpuinject::analyze
