// Registers, shared memory or spills limit a dominant kernel.
#include <fmt/core.h>

#include <cstring>
#include <map>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"
#include "analyze/trace/occupancy.h"

namespace gpuinject::analyze {
namespace {

constexpr double kLowOccupancy = 0.34;
constexpr double kDominantShare = 0.25;
// A few bytes of local memory are a call's stack, not spills.
constexpr int64_t kSpillBytes = 256;
constexpr int64_t kRegistersWhenSpilling = 64;

// Tiled kernels from these libraries trade occupancy for registers on purpose, and the user cannot change
// them.
bool is_tuned_library_kernel(const std::string& name) {
  constexpr const char* kLibraries[] = {"gemm",  "gemv",       "cutlass",    "cublas",   "cudnn",
                                        "xmma",  "nvjet",      "flash",      "fmha",     "attention",
                                        "attn",  "nccl",       "fft",        "cusparse", "cusolver",
                                        "magma", "triton_tem", "at::native", "cub::",    "winograd"};
  return std::any_of(std::begin(kLibraries), std::end(kLibraries),
                     [&](const char* word) { return strcasestr(name.c_str(), word) != nullptr; });
}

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

}  // namespace

std::optional<Suspect> find_low_occupancy(const Subject& subject) {
  std::vector<std::pair<Time, const Operation*>> by_config(subject.trace.configs.size());
  subject.for_each_operation([&](Index, const Operation& kernel) {
    if (kernel.is_kernel())
      by_config[kernel.config] = {by_config[kernel.config].first + kernel.duration(), &kernel};
  });
  std::map<Index, Time> limited_time;
  for (auto& [time, kernel] : by_config) {
    if (kernel == nullptr) continue;
    const KernelConfig& config = subject.trace.configs[kernel->config];
    if (is_limited(config, theoretical_occupancy(config, subject.device_of(*kernel))) &&
        !is_tuned_library_kernel(subject.trace.name_of(*kernel).name)) {
      limited_time[kernel->name] += time;
    } else {
      time = 0;
    }
  }
  const auto worst =
      std::max_element(limited_time.begin(), limited_time.end(),
                       [](const auto& left, const auto& right) { return left.second < right.second; });
  if (worst == limited_time.end() || share_of(worst->second, subject.wall) < kDominantShare) return {};

  Instances kernels;
  PlaceTally places(subject.places);
  const Operation* example = nullptr;
  subject.for_each_operation([&](Index, const Operation& kernel) {
    if (kernel.name != worst->first || by_config[kernel.config].first == 0) return;
    kernels.add(kernel.interval());
    if (kernel.call != kNone) places.add_call(subject.process, kernel.call, kernel.duration());
    if (example == nullptr || by_config[kernel.config].first > by_config[example->config].first)
      example = &kernel;
  });
  if (example == nullptr) return {};
  const KernelConfig& config = subject.trace.configs[example->config];
  const Occupancy occupancy =
      theoretical_occupancy(config, subject.device_of(*example)).value_or(Occupancy{});
  const OperationName& name = subject.trace.name_of(*example);
  const std::string_view limit = occupancy.share > kLowOccupancy ? "spills" : limit_name(occupancy.limit);
  Finding finding = kernels.finding(subject);
  finding.title = fmt::format("{} is limited by its {}", name.short_name, limit);
  finding.evidence = describe_limit(config, occupancy);
  finding.advice = fmt::format("{}; confirm with: {}",
                               limit == "shared memory" ? "use less shared memory a block"
                                                        : "keep fewer values live, or set __launch_bounds__",
                               ncu_command(name.name));
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = fmt::format("{} dominates, and is limited by its {}", name.short_name, limit);
  return Suspect{std::move(finding)};
}

}  // namespace gpuinject::analyze
