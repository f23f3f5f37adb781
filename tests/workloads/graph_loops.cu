// Ways to launch graphs. The kernels count their own runs, which are printed at the end.
#include <thread>

#include "common.cuh"

__device__ unsigned runs[2];

__device__ void spin(int kernel, long long cycles) {
  atomicAdd(&runs[kernel], 1);
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}
__global__ void brief() { spin(0, 4'000); }
__global__ void lengthy() { spin(1, 40'000); }

constexpr int kLayers = 20;

void layers(cudaStream_t stream) {
  for (int layer = 0; layer < kLayers; ++layer) {
    brief<<<1, 1, 0, stream>>>();
    lengthy<<<1, 1, 0, stream>>>();
  }
}

// Waits after every `queued` launches, and builds a new graph after every `reused`.
void loop(int launches, int queued, int reused) {
  const cudaStream_t stream = new_stream();
  cudaGraphExec_t graph = nullptr;
  for (int launch = 0; launch < launches; ++launch) {
    if (launch % reused == 0) {
      if (graph != nullptr) CHECK(cudaGraphExecDestroy(graph));
      graph = capture_graph(stream, [&] { layers(stream); });
    }
    brief<<<1, 1, 0, stream>>>();
    CHECK(cudaGraphLaunch(graph, stream));
    if (launch % queued == 0) CHECK(cudaStreamSynchronize(stream));
  }
}

void threads() {
  std::thread first(loop, 1500, 1, 1500), second(loop, 1500, 3, 200);
  loop(1500, 1, 1500);
  first.join();
  second.join();
}

// A kernel, with a child graph beside it. The kernel is switched off and on, and replaced.
void edits() {
  const cudaStream_t stream = new_stream();
  cudaGraph_t child = nullptr, graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  layers(stream);
  CHECK(cudaStreamEndCapture(stream, &child));
  CHECK(cudaGraphCreate(&graph, 0));
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(brief), 1, 1};
  cudaGraphNode_t node = nullptr, child_node = nullptr;
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddChildGraphNode(&child_node, graph, nullptr, 0, child));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  kernel.func = reinterpret_cast<void*>(lengthy);
  for (int launch = 0; launch < 1000; ++launch) {
    if (launch == 230 || launch == 370) CHECK(cudaGraphNodeSetEnabled(executable, node, launch == 370));
    if (launch == 510) CHECK(cudaGraphExecKernelNodeSetParams(executable, node, &kernel));
    cudaGraphExecUpdateResultInfo result{};
    if (launch == 750) CHECK(cudaGraphExecUpdate(executable, graph, &result));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
}

int main(int argc, char** argv) {
  const Cases cases{{"tokens", [] { loop(3000, 1, 3000); }},
                    {"queued", [] { loop(3000, 40, 3000); }},
                    {"rebuilt", [] { loop(1000, 1, 100); }},
                    {"threads", threads},
                    {"edits", edits}};
  if (const int status = run_cases(cases, argc, argv)) return status;
  unsigned counts[2] = {};
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpyFromSymbol(counts, runs, sizeof(counts)));
  std::printf("{\"brief()\": %u, \"lengthy()\": %u}\n", counts[0], counts[1]);
}
