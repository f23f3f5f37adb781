// One case for each of CUDA's rules of synchronisation. Each runs in a range of its own name, and
// tests/analyzer/test_cuda_rules.py has what must be said of it.
#include "driver.cuh"

constexpr int kSteps = 20;
constexpr int kLong = 2000;  // microseconds
constexpr size_t kBytes = 1 << 20;

__global__ void slow(int microseconds) { device_work(microseconds); }
__global__ void quick(int microseconds) { device_work(microseconds); }

void keep_busy(cudaStream_t stream) { slow<<<full_grid() / 4, kBlockSize, 0, stream>>>(kLong); }
void follow(cudaStream_t stream) { quick<<<full_grid() / 4, kBlockSize, 0, stream>>>(100); }
void think(void*) { host_work(2 * kLong); }

struct Parts {
  cudaStream_t first = new_stream(cudaStreamDefault), second = new_stream(cudaStreamDefault);
  cudaStream_t apart = new_stream(), side = new_stream();
  cudaEvent_t event = nullptr, other = nullptr;
  char *device = device_array<char>(2 * kBytes), *pinned = pinned_array<char>(2 * kBytes);
  char* pageable = new char[2 * kBytes]();
  CUcontext context = nullptr;

  Parts() {
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventCreate(&other));
    CHECK(DRIVER(cuCtxGetCurrent)(&context));
  }
  void await(cudaStream_t stream) const {
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaEventSynchronize(event));
  }
  void order(cudaStream_t before, cudaStream_t after) const {
    CHECK(cudaEventRecord(other, before));
    CHECK(cudaStreamWaitEvent(after, other));
  }
};

template <class Step>
void rule(const char* name, Step step) {
  step();
  CHECK(cudaDeviceSynchronize());
  const Range range(name);
  const int64_t start = now_ns();
  for (int i = 0; i < kSteps; ++i) step();
  CHECK(cudaDeviceSynchronize());
  std::printf("%s %lld\n", name, static_cast<long long>(now_ns() - start));
}

// Long work on `busy`, and then the call in question. One that did not wait leaves that to
// cudaDeviceSynchronize.
template <class Call>
void after_work(const char* name, cudaStream_t busy, Call call) {
  rule(name, [&] {
    keep_busy(busy);
    call();
    CHECK(cudaDeviceSynchronize());
  });
}

void events() {
  const Parts p;
  after_work("legacy event", p.first, [&] { p.await(nullptr); });
  after_work("legacy event beside a non-blocking stream", p.apart, [&] { p.await(nullptr); });
  after_work("event behind the legacy stream", nullptr, [&] { p.await(p.first); });
  after_work("event on another stream", p.first, [&] { p.await(p.second); });
  after_work("per-thread event behind the legacy stream", nullptr, [&] { p.await(cudaStreamPerThread); });
  after_work("per-thread event beside a stream", p.first, [&] { p.await(cudaStreamPerThread); });
  after_work("event behind a legacy event", p.first, [&] {
    CHECK(cudaEventRecord(p.other, nullptr));
    p.await(p.second);
  });
  after_work("event behind an event", p.apart, [&] {
    p.order(p.apart, p.side);
    p.await(p.side);
  });
  after_work("legacy stream", p.first, [&] { CHECK(cudaStreamSynchronize(nullptr)); });
  after_work("stream behind the legacy stream", nullptr, [&] { CHECK(cudaStreamSynchronize(p.first)); });
  after_work("context event", p.apart, [&] {
    CHECK(DRIVER(cuCtxRecordEvent)(p.context, p.event));
    CHECK(cudaEventSynchronize(p.event));
  });
  const cudaGraphExec_t graph = capture_graph(p.apart, [&] {
    follow(p.apart);
    p.order(p.apart, p.side);
    follow(p.apart);
    keep_busy(p.side);
    p.order(p.side, p.apart);
  });
  rule("event after a graph", [&] {
    CHECK(cudaGraphLaunch(graph, p.apart));
    p.await(p.apart);
  });
  rule("stream after a graph", [&] {
    CHECK(cudaGraphLaunch(graph, p.apart));
    CHECK(cudaStreamSynchronize(p.apart));
  });
}

void copies() {
  const Parts p;
  const auto copy = [&](const char* name, char* to, const char* from) {
    after_work(name, nullptr, [&] { CHECK(cudaMemcpy(to, from + kBytes, kBytes, cudaMemcpyDefault)); });
    after_work((std::string("async ") + name).c_str(), p.first,
               [&] { CHECK(cudaMemcpyAsync(to, from + kBytes, kBytes, cudaMemcpyDefault, p.first)); });
  };
  copy("pageable to device", p.device, p.pageable);
  copy("pinned to device", p.device, p.pinned);
  copy("device to pageable", p.pageable, p.device);
  copy("device to pinned", p.pinned, p.device);
  copy("device to device", p.device, p.device);
  copy("pageable to pageable", p.pageable, p.pageable);
  copy("pageable to pinned", p.pinned, p.pageable);
  copy("pinned to pinned", p.pinned, p.pinned);
  after_work("pageable to pageable beside a non-blocking stream", p.first, [&] {
    slow<<<1, 32, 0, p.apart>>>(2 * kLong);
    CHECK(cudaMemcpyAsync(p.pageable, p.pageable + kBytes, kBytes, cudaMemcpyHostToHost, p.first));
  });
  after_work("memset of device", nullptr, [&] { CHECK(cudaMemset(p.device, 0, kBytes)); });
  after_work("memset of pinned", nullptr, [&] { CHECK(cudaMemset(p.pinned, 0, kBytes)); });
  after_work("free", p.apart, [&] { CHECK(cudaFree(device_array<char>(kBytes))); });
  after_work("batch", p.first, [&] {
    void* to[] = {p.device, p.device + 4096, p.device + 8192};
    const void* from[] = {p.pinned, p.pinned + 8192, p.pinned + 4096};
    size_t sizes[] = {1024, 1024, 1024}, first_with_attributes = 0;
    cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderStream};
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 3, &attributes, &first_with_attributes, 1, p.first));
  });
}

void host_functions() {
  const Parts p;
  const auto step = [&] {
    keep_busy(p.apart);
    CHECK(cudaLaunchHostFunc(p.apart, think, nullptr));
  };
  rule("host function", step);
  rule("host function and wait", [&] {
    step();
    CHECK(cudaStreamSynchronize(p.apart));
  });
  rule("callback", [&] {
    keep_busy(p.apart);
    CHECK(cudaStreamAddCallback(
        p.apart, [](cudaStream_t, cudaError_t, void*) { think(nullptr); }, nullptr, 0));
  });
  const cudaGraphExec_t graph = capture_graph(p.apart, [&] {
    step();
    follow(p.apart);
  });
  rule("host node", [&] { CHECK(cudaGraphLaunch(graph, p.apart)); });
}

// Uploads, kernels and downloads in chunks, on four streams.
void pipelines() {
  constexpr size_t kChunk = 16 << 20;
  constexpr int kChunks = 8;
  const Parts p;
  const cudaStream_t streams[] = {p.first, p.second, new_stream(cudaStreamDefault),
                                  new_stream(cudaStreamDefault)};
  char *device = device_array<char>(kChunks * kChunk), *host = pinned_array<char>(kChunks * kChunk);
  const auto pipeline = [&](const char* name, auto after_kernel) {
    rule(name, [&] {
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        const cudaStream_t stream = streams[chunk % 4];
        const size_t offset = chunk * kChunk;
        CHECK(cudaMemcpyAsync(device + offset, host + offset, kChunk, cudaMemcpyHostToDevice, stream));
        slow<<<full_grid(), kBlockSize, 0, stream>>>(200);
        CHECK(cudaMemcpyAsync(host + offset, device + offset, kChunk, cudaMemcpyDeviceToHost, stream));
        after_kernel(stream);
      }
      p.await(nullptr);
    });
  };
  pipeline("pipeline", [](cudaStream_t) {});
  pipeline("pipeline with waits", [&](cudaStream_t stream) { p.await(stream); });
  pipeline("pipeline with legacy events", [&](cudaStream_t) { CHECK(cudaEventRecord(p.other, nullptr)); });
}

void rebuilt_graphs() {
  const Parts p;
  const auto rebuild = [&](const char* name, int kernels, int microseconds, bool destroy_first) {
    rule(name, [&] {
      const cudaGraphExec_t graph = capture_graph(p.apart, [&] {
        for (int i = 0; i < kernels; ++i) quick<<<full_grid(), kBlockSize, 0, p.apart>>>(microseconds);
      });
      CHECK(cudaGraphLaunch(graph, p.apart));
      if (destroy_first) CHECK(cudaGraphExecDestroy(graph));
      CHECK(cudaStreamSynchronize(p.apart));
      if (!destroy_first) CHECK(cudaGraphExecDestroy(graph));
    });
  };
  rebuild("rebuilt graph", 50, 10, false);
  rebuild("rebuilt graph of long kernels", 20, 50, true);
}

int main(int argc, char** argv) {
  return run_cases({{"events", events},
                    {"copies", copies},
                    {"host_functions", host_functions},
                    {"pipelines", pipelines},
                    {"rebuilt_graphs", rebuilt_graphs}},
                   argc, argv);
}
