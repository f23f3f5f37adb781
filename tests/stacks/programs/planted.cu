// Fetches each residual on its own, through a function that the compiler inlines: planted [STEPS]
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

constexpr int kCells = 200;

__global__ void relax(float* cells) { cells[threadIdx.x] = cells[threadIdx.x] * 0.5f + 1; }

static inline float residual(const float* cell) {
  float value = 0;
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);  // here: memcpy
  return value;
}

int main(int count, char** arguments) {
  const int steps = count > 1 ? std::atoi(arguments[1]) : 500;
  float* cells = nullptr;
  cudaMalloc(&cells, kCells * sizeof(float));  // here: malloc
  cudaMemset(cells, 0, kCells * sizeof(float));
  float total = 0;
  for (int step = 0; step < steps; ++step) {
    relax<<<1, kCells>>>(cells);  // here: launch
    for (int cell = 0; cell < kCells; ++cell) total += residual(cells + cell);
  }
  cudaDeviceSynchronize();  // here: before_gap
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  cudaMemset(cells, 0, sizeof(float));  // here: after_gap
  std::printf("%g\n", total);
  return cudaDeviceSynchronize();
}
