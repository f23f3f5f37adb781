// The analyzer's occupancy against the toolkit's own calculator.
#include "analyze/model/occupancy.h"

#include <gtest/gtest.h>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>

namespace gpuinject::analyze {
namespace {

struct Model {
  int major;
  int minor;
  int warps;
  int shared_kilobytes;
};

constexpr Model kModels[] = {{7, 0, 64, 96},   {7, 5, 32, 64},   {8, 0, 64, 164}, {8, 6, 48, 100},
                             {8, 7, 48, 164},  {8, 9, 48, 100},  {9, 0, 64, 228}, {10, 0, 64, 228},
                             {10, 1, 48, 228}, {11, 0, 48, 228}, {12, 0, 48, 100}};
constexpr int kRegisters = 65536;

cudaOccResult toolkit_result(const Model& model, int threads, int registers, int shared_bytes) {
  cudaOccDeviceProp device;
  device.computeMajor = model.major;
  device.computeMinor = model.minor;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = model.warps * 32;
  device.regsPerBlock = device.regsPerMultiprocessor = kRegisters;
  device.warpSize = 32;
  device.numSms = 100;
  device.sharedMemPerBlock = size_t{48} << 10;
  device.sharedMemPerMultiprocessor = static_cast<size_t>(model.shared_kilobytes) << 10;
  device.reservedSharedMemPerBlock = model.major >= 8 ? 1024 : 0;
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared_bytes),
            CUDA_OCC_SUCCESS);
  return result;
}

void compare(const Model& model, int threads, int registers, int shared_bytes) {
  constexpr unsigned kLimits[] = {OCC_LIMIT_WARPS, OCC_LIMIT_BLOCKS, OCC_LIMIT_REGISTERS,
                                  OCC_LIMIT_SHARED_MEMORY};
  SCOPED_TRACE(testing::Message() << "sm_" << model.major << model.minor << ", " << threads << " threads, "
                                  << registers << " registers, " << shared_bytes << " shared bytes");
  const schema::Device device{.compute_major = model.major,
                              .compute_minor = model.minor,
                              .multiprocessors = 100,
                              .max_warps_per_sm = model.warps,
                              .registers_per_sm = kRegisters,
                              .shared_bytes_per_sm = int64_t{model.shared_kilobytes} << 10};
  const KernelConfig config{.launch = {.block_x = threads,
                                       .block_y = 1,
                                       .block_z = 1,
                                       .registers = registers,
                                       .dynamic_shared_bytes = shared_bytes}};
  const cudaOccResult expected = toolkit_result(model, threads, registers, shared_bytes);
  const std::optional<Occupancy> ours = theoretical_occupancy(config, device);
  ASSERT_EQ(ours ? ours->blocks_per_multiprocessor : 0, expected.activeBlocksPerMultiprocessor);
  ASSERT_TRUE(!ours || (expected.limitingFactors & kLimits[static_cast<size_t>(ours->limit)]) != 0);
}

TEST(Occupancy, EqualsTheToolkits) {
  for (const Model& model : kModels) {
    for (const int threads : {1, 32, 33, 64, 96, 128, 200, 256, 384, 640, 1024}) {
      for (const int registers : {8, 16, 32, 33, 40, 64, 72, 102, 128, 168, 255}) {
        for (const int shared_bytes : {0, 100, 3000, 7200, 16384, 33000, 49152, 65000, 101000, 220000})
          ASSERT_NO_FATAL_FAILURE(compare(model, threads, registers, shared_bytes));
      }
    }
  }
}

}  // namespace
}  // namespace gpuinject::analyze
#else
TEST(Occupancy, EqualsTheToolkits) { GTEST_SKIP() << "cuda_occupancy.h is not installed"; }
#endif
