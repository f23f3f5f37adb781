// Three windows of known calls, with other work around them. Each window is a range named `window` and lies
// between cudaProfilerStart and cudaProfilerStop. Usage: windows MS_BEFORE MS_AFTER, for captures by time.
#include <cuda_profiler_api.h>

#include <thread>

#include "driver.cuh"

constexpr int kRounds = 100;

__global__ void inside(int* counter) { *counter += 1; }
__global__ void outside(int* counter) { *counter += 1; }

int main(int argc, char** argv) {
  const auto pause = [&](int argument) {
    if (argc > argument) std::this_thread::sleep_for(std::chrono::milliseconds(std::atoi(argv[argument])));
  };
  const cudaStream_t stream = new_stream();
  int *counter = device_array<int>(1), *host = pinned_array<int>(1);
  const cudaGraphExec_t graph = capture_graph(stream, [&] { inside<<<1, 1, 0, stream>>>(counter); });
  const auto other_work = [&] {
    outside<<<1, 1, 0, stream>>>(counter);
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaMemsetAsync(counter, 0, sizeof(int), stream));
    CHECK(cudaDeviceSynchronize());
  };
  other_work();
  pause(1);
  for (int window = 0; window < 3; ++window) {
    CHECK(cudaProfilerStart());
    {
      const Range range("window");
      for (int round = 0; round < kRounds; ++round) {
        inside<<<1, 1, 0, stream>>>(counter);
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(DRIVER(cuMemcpyDtoHAsync)(host, reinterpret_cast<CUdeviceptr>(counter), sizeof(int), stream));
        CHECK(cudaStreamSynchronize(stream));
      }
    }
    CHECK(cudaProfilerStop());
    other_work();
  }
  pause(2);
  other_work();
}
