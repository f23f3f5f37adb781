// A program for each of five questions that users of other profilers could not answer from their screens.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "julia.cuh"

__global__ void broadcast(int microseconds) { device_work(microseconds); }

__global__ void mapreduce(double* total) {
  if (threadIdx.x == 0) atomicAdd(total, 1.0);
}

__global__ void saxpy(float* y, const float* x, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += 2 * x[i];
}

// Keeps so much state that few of its blocks fit on a multiprocessor.
__global__ void evolve(float* y, const float* x, int count, int rounds) {
  constexpr int kState = 128;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float state[kState];
#pragma unroll
  for (int k = 0; k < kState; ++k) state[k] = x[i] + k;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < kState; ++k) state[k] = state[k] * 0.5f + state[(k + kState - 1) % kState];
  }
  y[i] = state[kState - 1];
}

// Why is a getindex kernel half my GPU time?
void scalar_indexing(bool fixed) {
  constexpr int kSlices = 150, kSliceLength = 16;
  JuliaStream stream;
  const CUfunction kernel = function_of(getindex<float>);
  const CUdeviceptr array = stream.allocate(kSlices * kSliceLength * sizeof(float));
  std::vector<float> host(kSlices * kSliceLength);
  const auto fetch = [&](int first, int count) {
    const CUdeviceptr slice = stream.allocate(count * sizeof(float));
    CHECK(stream.launch(kernel, 1, kBlockSize, array, first, count, slice));
    stream.download(&host[first], slice, count * sizeof(float));
    stream.free(slice);
  };
  run_steps(12, [&] {
    if (fixed) return fetch(0, kSlices * kSliceLength);
    for (int slice = 0; slice < kSlices; ++slice) fetch(slice * kSliceLength, kSliceLength);
  });
}

// Where is the rest of my time?
void reduction_in_the_middle(bool fixed) {
  JuliaStream stream;
  const CUfunction work = function_of(broadcast), reduce = function_of(mapreduce);
  const CUdeviceptr total = stream.allocate(sizeof(double));
  run_steps(40, [&] {
    for (int i = 0; i < 3; ++i) CHECK(stream.launch(work, full_grid(), kBlockSize, 1000));
    CHECK(stream.launch(reduce, full_grid(), kBlockSize, total));
    double scalar = 0;
    if (!fixed) stream.download(&scalar, total, sizeof scalar);
    host_work(3000);
    CHECK(stream.launch(work, full_grid(), kBlockSize, 400));
  });
}

// How many kernels did I launch, and why do I see none? Here the launches fail.
void launches_fail() {
  JuliaStream stream;
  const CUfunction kernel = function_of(broadcast);
  std::vector<char> host(1 << 20);
  const CUdeviceptr array = stream.allocate(host.size());
  run_steps(100, [&] {
    stream.upload(array, host.data(), host.size());
    check_result(stream.launch(kernel, 1, 2048, 100) == CUDA_SUCCESS, "refusing a block of 2048 threads");
    stream.download(host.data(), array, host.size());
  });
}

void launch_twenty() {
  run_steps(
      20, [] { broadcast<<<full_grid(), kBlockSize>>>(100); }, 0);
}

// The same question, where a child process makes the launches.
void child_launches() {
  CHECK(cudaMemset(device_array<char>(1024), 0, 1024));
  std::string program = "/proc/self/exe", argument = "question3.worker";
  char* arguments[] = {program.data(), argument.data(), nullptr};
  pid_t child = 0;
  int status = 0;
  CHECK(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments, environ));
  check_result(waitpid(child, &status, 0) == child ? status : -1, "the child process");
}

// Why is my kernel so far below SAXPY?
void below_saxpy() {
  constexpr int kLargest = 1 << 26;
  JuliaStream stream;
  const CUfunction simple = function_of(saxpy), heavy = function_of(evolve);
  const CUdeviceptr x = stream.allocate(kLargest * sizeof(float)),
                    y = stream.allocate(kLargest * sizeof(float));
  run_steps(10, [&] {
    for (int count = 1 << 10; count <= kLargest; count *= 4) {
      CHECK(stream.launch(simple, count / kBlockSize, kBlockSize, y, x, count));
      CHECK(stream.launch(heavy, count / kBlockSize, kBlockSize, y, x, count, 8));
    }
    stream.synchronize();
  });
}

// Why are launches quick in a short loop and slow in a long one?
void long_loop() {
  JuliaStream stream;
  const CUfunction kernel = function_of(broadcast);
  const auto loop = [&](const char* name, int launches) {
    const Range range(name);
    for (int i = 0; i < launches; ++i) CHECK(stream.launch(kernel, full_grid(), kBlockSize, 100));
    stream.synchronize();
  };
  loop("warm-up", 2);
  run_steps(
      1, [&] { loop("short loop", 500), loop("long loop", 4000); }, 0);
}

int main(int argc, char** argv) {
  Cases cases{{"question3.failed", launches_fail},
              {"question3.child", child_launches},
              {"question3.worker", launch_twenty},
              {"question4", below_saxpy},
              {"question5", long_loop}};
  add_twins(cases, "question1", scalar_indexing);
  add_twins(cases, "question2", reduction_in_the_middle);
  return run_cases(cases, argc, argv);
}
