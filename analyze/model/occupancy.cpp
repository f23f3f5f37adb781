#include "analyze/model/occupancy.h"

namespace gpuinject::analyze {
namespace {

constexpr int64_t kWarpSize = 32;
constexpr int64_t kRegisterGranule = 256;  // for each warp
// Each quarter of a multiprocessor has its own registers.
constexpr int64_t kPartitions = 4;
// Beyond any GPU; it keeps the arithmetic on a damaged trace in range.
constexpr int64_t kLargestProperty = int64_t{1} << 24;

int64_t round_up(int64_t value, int64_t granule) { return (value + granule - 1) / granule * granule; }

bool plausible(int64_t value) { return value > 0 && value < kLargestProperty; }

int64_t max_blocks(const schema::Device& device) {
  if (plausible(device.max_blocks_per_sm)) return device.max_blocks_per_sm;
  const auto is = [&](int major, int minor) {
    return device.compute_major == major && device.compute_minor == minor;
  };
  if (is(8, 9) || is(10, 1) || is(11, 0) || device.compute_major == 12) return 24;
  const bool consumer = is(7, 5) || (device.compute_major == 8 && device.compute_minor > 0);
  return consumer ? 16 : 32;
}

int64_t shared_bytes_per_block(const schema::LaunchConfig& launch, const schema::Device& device) {
  const int64_t asked = std::clamp<int64_t>(launch.static_shared_bytes, 0, kLargestProperty) +
                        std::clamp<int64_t>(launch.dynamic_shared_bytes, 0, kLargestProperty);
  // From Ampere on, the driver reserves a kilobyte in each block.
  return device.compute_major >= 8 ? round_up(asked + 1024, 128) : round_up(asked, 256);
}

}  // namespace

std::string_view limit_name(OccupancyLimit limit) {
  constexpr std::string_view kNames[] = {"warps", "block count", "registers", "shared memory"};
  return kNames[static_cast<size_t>(limit)];
}

std::optional<Occupancy> theoretical_occupancy(const KernelConfig& config, const schema::Device& device) {
  for (const int64_t needed : {config.threads_per_block(), config.launch.registers, device.max_warps_per_sm,
                               device.registers_per_sm, device.shared_bytes_per_sm, device.multiprocessors}) {
    if (!plausible(needed)) return {};
  }
  const int64_t warps = round_up(config.threads_per_block(), kWarpSize) / kWarpSize;
  Occupancy occupancy{.blocks_per_multiprocessor = device.max_warps_per_sm / warps};
  const auto cap = [&occupancy](int64_t blocks, OccupancyLimit limit) {
    if (blocks < occupancy.blocks_per_multiprocessor) occupancy = {0, blocks, limit};
  };
  cap(max_blocks(device), OccupancyLimit::kBlocks);
  const int64_t registers_per_warp = round_up(config.launch.registers * kWarpSize, kRegisterGranule);
  cap(device.registers_per_sm / kPartitions / registers_per_warp * kPartitions / warps,
      OccupancyLimit::kRegisters);
  if (const int64_t shared = shared_bytes_per_block(config.launch, device); shared > 0) {
    cap(device.shared_bytes_per_sm / shared, OccupancyLimit::kSharedMemory);
  }
  // The kernel ran, so no block at all means that the properties are not this GPU's.
  if (occupancy.blocks_per_multiprocessor == 0) return {};
  occupancy.share = static_cast<double>(occupancy.blocks_per_multiprocessor * warps) /
                    static_cast<double>(device.max_warps_per_sm);
  occupancy.waves = static_cast<double>(config.blocks()) /
                    static_cast<double>(occupancy.blocks_per_multiprocessor * device.multiprocessors);
  return occupancy;
}

}  // namespace gpuinject::analyze
