// Programs whose launches, copies and waits are known exactly. tests/gpu/test_gpu_counts.py has the numbers.
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <thread>
#include <vector>

#include "driver.cuh"

__global__ void add_one(int* counter) {
  if (blockIdx.x == 0 && threadIdx.x == 0 && threadIdx.y == 0) atomicAdd(counter, 1);
}

template <class Value>
__global__ void fill(Value* values, Value value) {
  values[threadIdx.x] = value;
}

__global__ void linger(int microseconds) { device_work(microseconds); }

int* new_counter() {
  int* counter = device_array<int>(1);
  CHECK(cudaMemset(counter, 0, sizeof(int)));
  CHECK(cudaDeviceSynchronize());
  return counter;
}

// The GPU's own count of the kernels that ran is independent of CUPTI.
void expect_count(const int* counter, int expected) {
  int count = 0;
  CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
  check_result(count - expected, "the count of kernels");
}

void runtime_api() {
  int* counter = new_counter();
  float* values = device_array<float>(256);
  std::vector<float> pageable(256);
  float* pinned = pinned_array<float>(256);
  for (int step = 0; step < 10; ++step) {
    const Range range("step");
    CHECK(cudaMemcpy(values, pageable.data(), 1024, cudaMemcpyHostToDevice));
    for (int i = 0; i < 100; ++i) add_one<<<dim3(3, 1, 1), dim3(32, 2, 1), 128>>>(counter);
    fill<<<1, 256>>>(values, 1.0f);
    CHECK(cudaMemcpyAsync(pinned, values, 512, cudaMemcpyDeviceToHost));
    CHECK(cudaStreamSynchronize(nullptr));
  }
  expect_count(counter, 1000);
}

void driver_api() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr counter = 0;
  CHECK(DRIVER(cuInit)(0));
  CHECK(DRIVER(cuDeviceGet)(&device, 0));
  CHECK(DRIVER(cuDevicePrimaryCtxRetain)(&context, device));
  CHECK(DRIVER(cuCtxSetCurrent)(context));
  CHECK(DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(DRIVER(cuMemAlloc)(&counter, sizeof(int)));
  CHECK(DRIVER(cuMemsetD32Async)(counter, 0, 1, stream));
  const IncrementModule module;
  int count = 0;
  for (int step = 0; step < 20; ++step) {
    for (int i = 0; i < 25; ++i) module.launch(counter, stream);
    CHECK(DRIVER(cuStreamSynchronize)(stream));
    CHECK(DRIVER(cuMemcpyDtoH)(&count, counter, sizeof count));
  }
  check_result(count - 500, "the count of kernels");
}

void streams() {
  int* counter = new_counter();
  const cudaStream_t lanes[] = {new_stream(), new_stream(), new_stream(), new_stream()};
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  for (int step = 0; step < 10; ++step) {
    for (cudaStream_t lane : lanes) linger<<<1, 32, 0, lane>>>(2000);
    CHECK(cudaEventRecord(event, lanes[0]));
    CHECK(cudaStreamWaitEvent(lanes[1], event));
    add_one<<<1, 1, 0, lanes[1]>>>(counter);
    CHECK(cudaEventSynchronize(event));
  }
  CHECK(cudaDeviceSynchronize());
  expect_count(counter, 10);
}

void threads() {
  int* counter = new_counter();
  std::vector<std::thread> workers;
  for (int worker = 0; worker < 8; ++worker) {
    workers.emplace_back([counter] {
      const Range range("worker");
      cudaStream_t stream = new_stream();
      for (int i = 0; i < 2000; ++i) add_one<<<1, 1, 0, stream>>>(counter);
      CHECK(cudaStreamSynchronize(stream));
    });
  }
  for (std::thread& worker : workers) worker.join();
  expect_count(counter, 16000);
}

void graphs() {
  int* counter = new_counter();
  int* scratch = device_array<int>(1024);
  int* pinned = pinned_array<int>(1024);
  cudaStream_t stream = new_stream();
  cudaGraphExec_t graph = capture_graph(stream, [&] {
    CHECK(cudaMemsetAsync(scratch, 0, 4096, stream));
    for (int i = 0; i < 20; ++i) add_one<<<1, 1, 0, stream>>>(counter);
    CHECK(cudaMemcpyAsync(pinned, scratch, 4096, cudaMemcpyDeviceToHost, stream));
  });
  for (int i = 0; i < 50; ++i) CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaStreamSynchronize(stream));
  expect_count(counter, 1000);
}

void annotations(cudaStream_t stream) {
  nvtxNameOsThreadA(static_cast<uint32_t>(syscall(SYS_gettid)), "main thread");
  nvtxNameCudaStreamA(stream, "side stream");
  nvtxMarkA("a mark");
  nvtxRangeEnd(nvtxRangeStartA("start and end"));

  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.category = 7;
  attributes.colorType = NVTX_COLOR_ARGB;
  attributes.color = 0xff336699;
  attributes.payloadType = NVTX_PAYLOAD_TYPE_INT64;
  attributes.payload.llValue = 42;
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxDomainRangePop(domain);
}

void every_kind() {
  const Range range("before CUDA");
  int* counter = new_counter();
  cudaStream_t stream = new_stream();
  annotations(stream);

  int* pooled = nullptr;
  CHECK(cudaMallocAsync(&pooled, 4096, stream));
  CHECK(cudaMemcpyAsync(pooled, counter, sizeof(int), cudaMemcpyDeviceToDevice, stream));
  CHECK(cudaFreeAsync(pooled, stream));

  add_one<<<1, 4096, 0, stream>>>(counter);
  check_result(cudaGetLastError() == cudaSuccess, "refusing a block of 4096 threads");

  // More launches than the queue holds, behind a kernel that keeps them waiting.
  linger<<<1, 1, 0, stream>>>(30000);
  for (int i = 0; i < 1100; ++i) add_one<<<1, 1, 0, stream>>>(counter);
  linger<<<1, 1, 0, stream>>>(200);
  while (cudaStreamQuery(stream) == cudaErrorNotReady) host_work(50);

  IncrementModule module;
  module.launch(reinterpret_cast<CUdeviceptr>(counter), stream);
  CHECK(cudaStreamSynchronize(stream));
  expect_count(counter, 1101);
  CHECK(cudaFree(counter));
  streams();
  graphs();
}

void print_memory() {
  size_t pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  size_t free_bytes = 0, total_bytes = 0;
  CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
  std::printf("memory %zu %zu\n", resident_pages * getpagesize(), total_bytes - free_bytes);
}

// 30 million kernels, with the host's and the GPU's memory in use after each million.
void long_run() {
  int* counter = new_counter();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t graph = capture_graph(stream, [&] {
    for (int i = 0; i < 1000; ++i) add_one<<<1, 1, 0, stream>>>(counter);
  });
  for (int million = 0; million < 30; ++million) {
    for (int i = 0; i < 1000; ++i) CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
    print_memory();
  }
  expect_count(counter, 30'000'000);
}

int main(int argc, char** argv) {
  return run_cases({{"runtime", runtime_api},
                    {"driver", driver_api},
                    {"streams", streams},
                    {"threads", threads},
                    {"graphs", graphs},
                    {"every_kind", every_kind},
                    {"long_run", long_run}},
                   argc, argv);
}
