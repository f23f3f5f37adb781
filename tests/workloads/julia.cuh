// The pattern of driver calls that CUDA.jl makes: a look at the context before each call, pooled memory, and
// waits that poll and then go to another thread.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "driver.cuh"

inline CUcontext current_context() {
  CUcontext context = nullptr;
  CHECK(DRIVER(cuCtxGetCurrent)(&context));
  return context;
}
#define JULIA(name, ...) (current_context(), DRIVER(name)(__VA_ARGS__))

template <class... Arguments>
CUfunction function_of(void (*kernel)(Arguments...)) {
  cudaFunction_t function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
  return function;
}

class JuliaStream {
 public:
  static constexpr int kMostPolls = 257;

  JuliaStream() : stream_(new_stream(cudaStreamDefault)) {
    CUmemoryPool pool = nullptr;
    cuuint64_t keep_everything = UINT64_MAX;
    CHECK(JULIA(cuDeviceGetDefaultMemPool, &pool, 0));
    CHECK(JULIA(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything));
    waiter_ = std::thread(&JuliaStream::serve_waits, this, current_context());
  }

  ~JuliaStream() {
    set_state(State::kStopping);
    waiter_.join();
  }

  template <class... Arguments>
  CUresult launch(CUfunction function, int blocks, int threads, Arguments... arguments) {
    void* pointers[] = {&arguments...};
    return JULIA(cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, stream_, pointers, nullptr);
  }

  CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr memory = 0;
    CHECK(JULIA(cuMemAllocAsync, &memory, bytes, stream_));
    return memory;
  }

  void free(CUdeviceptr memory) { CHECK(JULIA(cuMemFreeAsync, memory, stream_)); }

  bool is_done() { return JULIA(cuStreamQuery, stream_) != CUDA_ERROR_NOT_READY; }

  void synchronize() {
    for (int poll = 0; poll < kMostPolls; ++poll) {
      if (is_done()) return CHECK(JULIA(cuStreamSynchronize, stream_));
    }
    set_state(State::kWaiting);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return state_ == State::kIdle; });
  }

  void download(void* host, CUdeviceptr device, size_t bytes) {
    synchronize();
    CHECK(JULIA(cuMemcpyDtoHAsync, host, device, bytes, stream_));
  }

  void upload(CUdeviceptr device, const void* host, size_t bytes) {
    CHECK(JULIA(cuMemcpyHtoDAsync, device, host, bytes, stream_));
  }

 private:
  enum class State { kIdle, kWaiting, kStopping };

  void set_state(State state) {
    const std::lock_guard lock(mutex_);
    state_ = state;
    changed_.notify_all();
  }

  void serve_waits(CUcontext context) {
    CHECK(DRIVER(cuCtxSetCurrent)(context));
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return state_ != State::kIdle; });
      if (state_ == State::kStopping) return;
      lock.unlock();
      CHECK(JULIA(cuStreamSynchronize, stream_));
      set_state(State::kIdle);
    }
  }

  CUstream stream_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::kIdle;
  std::thread waiter_;
};

template <class Element>
__global__ void getindex(const Element* array, int first, int count, Element* result) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    result[i] = array[first + i];
  }
}
