// The few real driver functions that the tracer, `gpuanalyze doctor` and the Python package call.
#include <cstdio>
#include <cstdlib>

#include "tests/standin/driver.h"

using namespace standin;

CUresult cuDriverGetVersion(int* version) {
  static const Function& function = function_named("cuDriverGetVersion");
  static const char* const chosen = std::getenv("STANDIN_DRIVER_VERSION");
  call(function);
  *version = chosen != nullptr ? std::atoi(chosen) : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream, CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(uintptr_t{kContext});
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* address, int length, CUdevice) {
  std::snprintf(address, length, "ffff:ff:00.0");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  create_context();
  return cuStreamGetCtx(nullptr, context);
}
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  *function = reinterpret_cast<CUfunction>(const_cast<char*>(keep(name)));
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void**, void**) {
  constexpr int64_t kDurationNs = 1000;
  standinLaunchKernel(reinterpret_cast<const char*>(function), kDurationNs);
  return CUDA_SUCCESS;
}

extern "C" CUresult cuProfilerStart() {
  call(function_named("cuProfilerStart"));
  return CUDA_SUCCESS;
}

extern "C" CUresult cuProfilerStop() {
  call(function_named("cuProfilerStop"));
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  standinDeviceSynchronize();
  return CUDA_SUCCESS;
}
