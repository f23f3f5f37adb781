// Serves numbered requests of three kernels at a fixed pace. Usage: requests MS PACE_US. At the end it prints
// the memory that it holds.
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <string>
#include <thread>

#include "common.cuh"

__global__ void serve(int* counter) { *counter += 1; }

int main(int, char** argv) {
  using Clock = std::chrono::steady_clock;
  int* counter = device_array<int>(1);
  std::puts("ready");
  std::fflush(stdout);
  const auto end = Clock::now() + std::chrono::milliseconds(std::atoi(argv[1]));
  int number = 0;
  for (auto due = Clock::now(); Clock::now() < end; due += std::chrono::microseconds(std::atoi(argv[2]))) {
    std::this_thread::sleep_until(due);
    const std::string name = "request " + std::to_string(++number);
    const Range range(name.c_str());
    for (int kernel = 0; kernel < 3; ++kernel) serve<<<1, 1>>>(counter);
    CHECK(cudaDeviceSynchronize());
  }
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::printf("resident_kilobytes %ld\n", pages * getpagesize() / 1024);
}
