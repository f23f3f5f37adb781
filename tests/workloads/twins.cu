// For each cause of slowness that one GPU can show, a slow program and its fixed twin.
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <vector>

#include "driver.cuh"

constexpr size_t kMegabyte = 1 << 20;

__global__ void simulate(int microseconds) { device_work(microseconds); }

__global__ void score(float* scores, int first) { scores[first + threadIdx.x] += 1; }

// A chain of dependent operations for each value, so that its speed depends on how many warps run at once.
__global__ void iterate(float* values, int count, int rounds) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    float value = values[i];
    for (int round = 0; round < rounds; ++round) value = value * value * 0.5f + 0.25f;
    values[i] = value;
  }
}

void gpu_work(int microseconds, cudaStream_t stream = nullptr) {
  simulate<<<full_grid(), kBlockSize, 0, stream>>>(microseconds);
}

void round_trips(bool fixed) {
  constexpr int kItems = 200;
  float* scores = device_array<float>(kItems);
  std::vector<float> host(kItems);
  const int batch = fixed ? kItems : 1;
  run_steps(25, [&] {
    gpu_work(500);
    for (int item = 0; item < kItems; item += batch) {
      score<<<1, batch>>>(scores, item);
      CHECK(cudaMemcpy(&host[item], scores + item, batch * sizeof(float), cudaMemcpyDeviceToHost));
    }
  });
}

void early_wait(bool fixed) {
  run_steps(50, [&] {
    gpu_work(3000);
    if (!fixed) CHECK(cudaDeviceSynchronize());
    host_work(1800);
    gpu_work(500);
  });
}

void pageable_copy(bool fixed) {
  constexpr size_t kBytes = 256 << 10;
  cudaStream_t stream = new_stream();
  const char* result = device_array<char>(kBytes);
  std::vector<char> pageable(kBytes);
  char* host = fixed ? pinned_array<char>(kBytes) : pageable.data();
  run_steps(40, [&] {
    gpu_work(3000, stream);
    CHECK(cudaMemcpyAsync(host, result, kBytes, cudaMemcpyDeviceToHost, stream));
    host_work(2500);
    CHECK(cudaStreamSynchronize(stream));
  });
}

void pageable_upload(bool fixed) {
  constexpr size_t kBytes = 16 * kMegabyte;
  cudaStream_t stream = new_stream();
  char* batch = device_array<char>(kBytes);
  std::vector<char> pageable(kBytes, 1);
  const char* host = fixed ? pinned_array<char>(kBytes) : pageable.data();
  run_steps(40, [&] {
    CHECK(cudaMemcpyAsync(batch, host, kBytes, cudaMemcpyHostToDevice, stream));
    gpu_work(1500, stream);
    CHECK(cudaStreamSynchronize(stream));
  });
}

void allocation_churn(bool fixed) {
  constexpr size_t kCount = 8 * kMegabyte;
  float* kept = fixed ? device_array<float>(kCount) : nullptr;
  run_steps(60, [&] {
    float* workspace = fixed ? kept : device_array<float>(kCount);
    score<<<1, kBlockSize>>>(workspace, 0);
    gpu_work(2000);
    if (!fixed) CHECK(cudaFree(workspace));
    host_work(1000);
  });
}

void pinned_churn(bool fixed) {
  constexpr size_t kBytes = 4 * kMegabyte;
  char* batch = device_array<char>(kBytes);
  char* kept = fixed ? pinned_array<char>(kBytes) : nullptr;
  run_steps(40, [&] {
    char* staging = fixed ? kept : pinned_array<char>(kBytes);
    CHECK(cudaMemcpyAsync(batch, staging, kBytes, cudaMemcpyHostToDevice));
    gpu_work(1500);
    CHECK(cudaStreamSynchronize(nullptr));
    if (!fixed) CHECK(cudaFreeHost(staging));
  });
}

// With a release threshold of zero, the pool gives its memory back at every wait.
void pool_churn(bool fixed) {
  cudaStream_t stream = new_stream();
  cudaMemPool_t pool = nullptr;
  uint64_t threshold = fixed ? UINT64_MAX : 0;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  run_steps(40, [&] {
    float* workspace = nullptr;
    CHECK(cudaMallocAsync(&workspace, 256 * kMegabyte, stream));
    score<<<1, kBlockSize, 0, stream>>>(workspace, 0);
    gpu_work(1500, stream);
    CHECK(cudaFreeAsync(workspace, stream));
    CHECK(cudaStreamSynchronize(stream));
  });
}

void tiny_launches(bool fixed) {
  cudaStream_t stream = new_stream();
  float* scores = device_array<float>(kBlockSize);
  const auto launches = [&] {
    for (int i = 0; i < 120; ++i) {
      host_work(5);
      score<<<1, kBlockSize, 0, stream>>>(scores, 0);
    }
  };
  cudaGraphExec_t graph = fixed ? capture_graph(stream, launches) : nullptr;
  run_steps(80, [&] {
    fixed ? CHECK(cudaGraphLaunch(graph, stream)) : launches();
    CHECK(cudaStreamSynchronize(stream));
  });
}

void slow_host(bool fixed) {
  run_steps(20, [&] {
    {
      const Range range("load batch");
      host_work(fixed ? 300 : 14000);
    }
    gpu_work(2500);
    gpu_work(1000);
  });
}

void graph_rebuild(bool fixed) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t graph = nullptr;
  run_steps(100, [&] {
    if (graph == nullptr) {
      graph = capture_graph(stream, [&] {
        for (int i = 0; i < 60; ++i) gpu_work(8, stream);
      });
    }
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
    if (!fixed) {
      CHECK(cudaGraphExecDestroy(graph));
      graph = nullptr;
    }
  });
}

void module_reload(bool fixed) {
  const auto counter = reinterpret_cast<CUdeviceptr>(device_array<int>(1));
  std::optional<IncrementModule> module;
  run_steps(600, [&] {
    if (!module) module.emplace();
    module->launch(counter, nullptr);
    gpu_work(80);
    CHECK(cudaStreamSynchronize(nullptr));
    if (!fixed) module.reset();
  });
}

void slow_call(bool fixed) {
  size_t free_bytes = 0, total_bytes = 0;
  run_steps(150, [&] {
    for (int layer = 0; layer < 48; ++layer) {
      if (!fixed || total_bytes == 0) CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    }
    gpu_work(300);
    CHECK(cudaStreamSynchronize(nullptr));
  });
}

void small_grid(bool fixed) {
  constexpr int kCount = 1 << 20;
  float* values = device_array<float>(kCount);
  run_steps(25, [&] {
    iterate<<<fixed ? kCount / kBlockSize : 6, kBlockSize>>>(values, kCount, 1500);
    gpu_work(1000);
  });
}

// Each block reserves shared memory that it does not need, which leaves room for few of them.
void low_occupancy(bool fixed) {
  constexpr int kCount = 1 << 22, kThreads = 32;
  float* values = device_array<float>(kCount);
  run_steps(25,
            [&] { iterate<<<kCount / kThreads, kThreads, fixed ? 0 : 48 << 10>>>(values, kCount, 4000); });
}

void serialized_streams(bool fixed) {
  constexpr int kStreams = 4;
  std::vector<cudaStream_t> streams(kStreams);
  std::generate(streams.begin(), streams.end(), [] { return new_stream(cudaStreamDefault); });
  float* flags = device_array<float>(kStreams);
  run_steps(40, [&] {
    for (int i = 0; i < kStreams; ++i) {
      CHECK(cudaMemsetAsync(flags + i, 0, sizeof(float), fixed ? streams[i] : nullptr));
      simulate<<<16, kBlockSize, 0, streams[i]>>>(1500);
    }
    CHECK(cudaDeviceSynchronize());
  });
}

// Nothing is wrong, so the twin that keeps the queue short is no faster.
void full_queue(bool fixed) {
  run_steps(
      6,
      [&] {
        for (int i = 0; i < 500; ++i) gpu_work(80);
        if (fixed) CHECK(cudaDeviceSynchronize());
      },
      1);
}

void failed_calls(bool fixed) {
  float* scores = device_array<float>(2048);
  run_steps(100, [&] {
    gpu_work(1000);
    score<<<1, fixed ? 1024 : 2048>>>(scores, 0);
    check_result((cudaGetLastError() == cudaSuccess) != fixed, "checking the launch");
  });
}

void page_faults(bool fixed) {
  constexpr int kCount = 1 << 19;
  constexpr size_t kBytes = kCount * sizeof(float);
  float* host = fixed ? pinned_array<float>(kCount) : nullptr;
  if (!fixed) CHECK(cudaMallocManaged(&host, kBytes));
  float* device = fixed ? device_array<float>(kCount) : host;
  run_steps(60, [&] {
    for (int i = 0; i < kCount; i += 1024) host[i] = 0.5f;
    if (fixed) CHECK(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice));
    iterate<<<kCount / kBlockSize, kBlockSize>>>(device, kCount, 10000);
    CHECK(cudaDeviceSynchronize());
  });
}

// Each step asks a server for its input. The fixed twin asks ahead, so the answer is there.
void slow_reply(bool fixed) {
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  std::thread server([&] {
    for (char request = 0; read(ends[1], &request, 1) == 1;) {
      usleep(4000);
      CHECK(write(ends[1], &request, 1) != 1);
    }
  });
  char byte = 0;
  if (fixed) CHECK(write(ends[0], &byte, 1) != 1);
  run_steps(30, [&] {
    CHECK(write(ends[0], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1);
    gpu_work(5000);
    CHECK(cudaDeviceSynchronize());
  });
  shutdown(ends[0], SHUT_WR);
  server.join();
}

void callback(bool fixed) {
  const cudaStream_t work = new_stream(), reports = fixed ? new_stream() : work;
  cudaEvent_t done = nullptr;
  CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  run_steps(30, [&] {
    simulate<<<full_grid(), kBlockSize, 0, work>>>(3000);
    CHECK(cudaEventRecord(done, work));
    CHECK(cudaStreamWaitEvent(reports, done));
    CHECK(cudaLaunchHostFunc(
        reports, [](void*) { host_work(2000); }, nullptr));
  });
}

int main(int argc, char** argv) {
  Cases cases;
  add_twins(cases, "round_trips", round_trips);
  add_twins(cases, "early_wait", early_wait);
  add_twins(cases, "pageable_copy", pageable_copy);
  add_twins(cases, "pageable_upload", pageable_upload);
  add_twins(cases, "allocation_churn", allocation_churn);
  add_twins(cases, "pinned_churn", pinned_churn);
  add_twins(cases, "pool_churn", pool_churn);
  add_twins(cases, "tiny_launches", tiny_launches);
  add_twins(cases, "host_work", slow_host);
  add_twins(cases, "graph_rebuild", graph_rebuild);
  add_twins(cases, "module_reload", module_reload);
  add_twins(cases, "slow_call", slow_call);
  add_twins(cases, "small_grid", small_grid);
  add_twins(cases, "low_occupancy", low_occupancy);
  add_twins(cases, "serialized_streams", serialized_streams);
  add_twins(cases, "full_queue", full_queue);
  add_twins(cases, "failed_calls", failed_calls);
  add_twins(cases, "page_faults", page_faults);
  add_twins(cases, "slow_reply", slow_reply);
  add_twins(cases, "callback", callback);
  return run_cases(cases, argc, argv);
}
