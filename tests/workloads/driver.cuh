// The driver API, found at run time as language bindings find it.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "common.cuh"

inline void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  check_result(symbol == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS, name);
  return symbol;
}

// The extra level lets cuda.h turn a name into that of its current version, such as cuMemAlloc_v2.
#define SYMBOL_NAME(name) #name
#define DRIVER(name)                                                                                  \
  ([] {                                                                                               \
    static const auto function = reinterpret_cast<decltype(&name)>(driver_symbol(SYMBOL_NAME(name))); \
    return function;                                                                                  \
  }())

// A kernel that the driver has to compile: `increment` adds one to the integer that its argument points to.
constexpr const char* kIncrementPtx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry increment(.param .u64 counter) {
  .reg .u64 address;
  ld.param.u64 address, [counter];
  red.add.u32 [address], 1;
  ret;
})";

struct IncrementModule {
  IncrementModule() {
    CHECK(DRIVER(cuModuleLoadData)(&module, kIncrementPtx));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "increment"));
  }
  IncrementModule(const IncrementModule&) = delete;
  ~IncrementModule() { CHECK(DRIVER(cuModuleUnload)(module)); }

  void launch(CUdeviceptr counter, CUstream stream) const {
    void* arguments[] = {&counter};
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  }

  CUmodule module = nullptr;
  CUfunction function = nullptr;
};
