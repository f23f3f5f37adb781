// A small simulation with a common mistake: each step fetches its sensors from the GPU one at a time.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

constexpr int kCells = 1 << 22;
constexpr int kSensors = 150;
constexpr int kSteps = 25;

__global__ void diffuse(const float* before, float* after) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  const float left = cell > 0 ? before[cell - 1] : 100.0f;
  const float right = cell + 1 < kCells ? before[cell + 1] : 0.0f;
  after[cell] = (left + before[cell] + right) / 3;
}

__global__ void read_sensor(const float* field, int cell, float* reading) { *reading = field[cell]; }

float total_heat(const float* field, float* device_reading) {
  float total = 0;
  for (int sensor = 0; sensor < kSensors; ++sensor) {
    float reading = 0;
    read_sensor<<<1, 1>>>(field, sensor, device_reading);
    cudaMemcpy(&reading, device_reading, sizeof reading, cudaMemcpyDeviceToHost);
    total += reading;
  }
  return total;
}

int main() {
  float *field = nullptr, *scratch = nullptr, *reading = nullptr;
  cudaMalloc(&field, kCells * sizeof(float));
  cudaMalloc(&scratch, kCells * sizeof(float));
  cudaMalloc(&reading, sizeof(float));
  cudaMemset(field, 0, kCells * sizeof(float));

  float heat = 0;
  for (int step = 0; step < kSteps; ++step) {
    nvtxRangePushA("step");
    diffuse<<<kCells / 256, 256>>>(field, scratch);
    diffuse<<<kCells / 256, 256>>>(scratch, field);
    heat = total_heat(field, reading);
    nvtxRangePop();
  }

  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("heat after %d steps: %.1f\n", kSteps, heat);
}
