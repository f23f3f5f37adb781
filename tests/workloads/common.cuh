// What the CUDA workloads share: error checks, work of a chosen length, ranges and the choice of a case.
#pragma once

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

inline void check_result(int result, const char* call) {
  if (result == 0) return;
  std::fprintf(stderr, "%s failed with error %d\n", call, result);
  std::exit(1);
}
#define CHECK(...) check_result(static_cast<int>(__VA_ARGS__), #__VA_ARGS__)

inline int64_t now_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

inline void host_work(int microseconds) {
  for (const int64_t end = now_ns() + microseconds * int64_t{1000}; now_ns() < end;) {
  }
}

// One thread of each block watches the clock: when all do, traced kernels run tens of microseconds longer.
__device__ inline void device_work(int microseconds) {
  const auto timer = [] {
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  if (threadIdx.x == 0) {
    for (const uint64_t end = timer() + microseconds * uint64_t{1000}; timer() < end;) __nanosleep(200);
  }
  __syncthreads();
}

constexpr int kBlockSize = 256;

// As many blocks of kBlockSize as the GPU runs at once.
inline int full_grid() {
  static const int blocks = [] {
    int multiprocessors = 0, threads = 0;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
    return multiprocessors * (threads / kBlockSize);
  }();
  return blocks;
}

template <class Element>
Element* device_array(size_t count) {
  Element* array = nullptr;
  CHECK(cudaMalloc(&array, count * sizeof(Element)));
  return array;
}

template <class Element>
Element* pinned_array(size_t count) {
  Element* array = nullptr;
  CHECK(cudaMallocHost(&array, count * sizeof(Element)));
  return array;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

template <class Launches>
cudaGraphExec_t capture_graph(cudaStream_t stream, Launches launches) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  launches();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  Range(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

// Warms up, then repeats `step` in the range `run` and prints how long that took.
template <class Step>
void run_steps(int steps, Step step, int warm_up_steps = 2) {
  for (int i = 0; i < warm_up_steps; ++i) step();
  CHECK(cudaDeviceSynchronize());
  nvtxRangePushA("run");
  const int64_t start = now_ns();
  for (int i = 0; i < steps; ++i) step();
  CHECK(cudaDeviceSynchronize());
  const int64_t end = now_ns();
  nvtxRangePop();
  std::printf("run_ns %lld\n", static_cast<long long>(end - start));
  std::fflush(stdout);
}

using Cases = std::map<std::string, std::function<void()>>;

inline void add_twins(Cases& cases, const std::string& name, void (*twin)(bool fixed)) {
  cases[name + ".slow"] = [twin] { twin(false); };
  cases[name + ".fixed"] = [twin] { twin(true); };
}

// Runs the cases that the arguments name, in order.
inline int run_cases(const Cases& cases, int argc, char** argv) {
  bool known = argc > 1;
  for (int i = 1; i < argc; ++i) known = known && cases.count(argv[i]) != 0;
  if (!known) {
    std::fprintf(stderr, "usage: %s CASE...\nThe cases are:\n", argv[0]);
    for (const auto& entry : cases) std::fprintf(stderr, "  %s\n", entry.first.c_str());
    return 2;
  }
  for (int i = 1; i < argc; ++i) cases.at(argv[i])();
  return 0;
}
