// Waits and events of every form, each on the stream of a kernel of its own. tests/gpu/test_gpu_waits.py has
// the numbers.
#include <thread>

#include "driver.cuh"

extern "C" cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t);
extern "C" cudaError_t cudaEventRecord_ptsz(cudaEvent_t, cudaStream_t);

__global__ void linger(int microseconds) { device_work(microseconds); }

template <class Function>
Function* from_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}
#define FROM_DRIVER(name) from_driver<decltype(name)>(#name)

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// `stream` is the name under which the waits know `launched_on`.
void use_runtime(cudaStream_t launched_on, cudaStream_t stream) {
  const cudaEvent_t event = new_event();
  linger<<<1, 32, 0, launched_on>>>(2000);
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaStreamWaitEvent(stream, event));
  while (cudaEventQuery(event) == cudaErrorNotReady) host_work(50);
  CHECK(cudaEventSynchronize(event));
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaStreamQuery(stream));
  CHECK(cudaEventDestroy(event));
}

void runtime() {
  CHECK(cudaFree(nullptr));
  use_runtime(nullptr, nullptr);
  use_runtime(nullptr, cudaStreamLegacy);
  use_runtime(cudaStreamPerThread, cudaStreamPerThread);
  for (int round = 0; round < 3; ++round) {
    const cudaStream_t stream = new_stream();
    use_runtime(stream, stream);
    CHECK(cudaStreamDestroy(stream));
  }
  std::thread([] { CHECK(cudaDeviceSynchronize()); }).join();
}

void per_thread() {
  const auto work = [] {
    linger<<<1, 32, 0, cudaStreamPerThread>>>(100);
    CHECK(cudaEventRecord_ptsz(new_event(), nullptr));
    CHECK(cudaStreamSynchronize_ptsz(nullptr));
  };
  work();
  std::thread(work).join();
}

void driver() {
  const cudaStream_t stream = new_stream();
  const cudaEvent_t event = new_event();
  linger<<<1, 32, 0, stream>>>(100);
  CHECK(FROM_DRIVER(cuEventRecordWithFlags)(event, stream, 0));
  CHECK(FROM_DRIVER(cuStreamWaitEvent)(stream, event, 0));
  CHECK(FROM_DRIVER(cuEventSynchronize)(event));
  CHECK(FROM_DRIVER(cuStreamSynchronize)(stream));
  CHECK(FROM_DRIVER(cuCtxSynchronize)());
}

void other_context() {
  const cudaStream_t stream = new_stream();
  linger<<<1, 32, 0, stream>>>(100);
  CUcontext other = nullptr;
  CHECK(from_driver<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2")(&other, 0, 0));
  CHECK(FROM_DRIVER(cuStreamSynchronize)(stream));
}

void captured() {
  const cudaStream_t stream = new_stream(), side = new_stream();
  const cudaEvent_t event = new_event();
  const cudaGraphExec_t graph = capture_graph(stream, [&] {
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(side, event));
    linger<<<1, 32, 0, side>>>(100);
    CHECK(cudaEventRecord(event, side));
    CHECK(cudaStreamWaitEvent(stream, event));
  });
  CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char** argv) {
  return run_cases({{"runtime", runtime},
                    {"per_thread", per_thread},
                    {"driver", driver},
                    {"other_context", other_context},
                    {"captured", captured}},
                   argc, argv);
}
