// Graphs that are captured, cloned, nested, updated and rebuilt. Each kernel is named after the function that
// captures it. Usage: graphs [REBUILDS]
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <fstream>

#include "common.cuh"

__global__ void from_first(int) {}
__global__ void from_second(int) {}
__global__ void from_parent(int) {}
__global__ void from_update(int) {}

__attribute__((noinline)) void first(cudaStream_t stream) {
  from_first<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError());
}
__attribute__((noinline)) void second(cudaStream_t stream) {
  from_second<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError());
}
__attribute__((noinline)) void parent(cudaStream_t stream) {
  from_parent<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError());
}
__attribute__((noinline)) void update(cudaStream_t stream) {
  from_update<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError());
}

cudaGraph_t capture(cudaStream_t stream, void (*last)(cudaStream_t)) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  nvtxRangePushA("solver");
  first(stream);
  nvtxRangePushA("smooth");
  last(stream);
  nvtxRangePop();
  nvtxRangePop();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void replay(cudaGraphExec_t executable, cudaStream_t stream) {
  nvtxRangePushA("replay");
  for (int launch = 0; launch < 10; ++launch) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));
  nvtxRangePop();
}

int main(int count, char** arguments) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  cudaGraph_t original = capture(stream, second);
  cudaGraph_t clone = nullptr;
  CHECK(cudaGraphClone(&clone, original));
  cudaGraph_t outer = capture(stream, parent);
  cudaGraphNode_t child = nullptr;
  CHECK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, clone));
  cudaGraphExec_t plain = nullptr;
  cudaGraphExec_t nested = nullptr;
  CHECK(cudaGraphInstantiate(&plain, original));
  CHECK(cudaGraphInstantiate(&nested, outer));
  for (cudaGraph_t graph : {original, clone, outer}) CHECK(cudaGraphDestroy(graph));

  CHECK(cudaProfilerStart());
  replay(plain, stream);
  replay(nested, stream);
  cudaGraphExecUpdateResultInfo result;
  CHECK(cudaGraphExecUpdate(plain, capture(stream, update), &result));
  replay(plain, stream);

  for (int rebuild = count > 1 ? std::atoi(arguments[1]) : 0; rebuild > 0; --rebuild) {
    cudaGraph_t graph = capture(stream, second);
    CHECK(cudaGraphExecDestroy(plain));
    CHECK(cudaGraphInstantiate(&plain, graph));
    CHECK(cudaGraphDestroy(graph));
  }
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::printf("%zu\n", pages);
}
