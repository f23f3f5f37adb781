// Kernels that each meet one of the GPU's limits, or none.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <dlfcn.h>

#include "common.cuh"

constexpr size_t kCount = size_t{1} << 28;

__global__ void saxpy(float* y, const float* x) {
  const size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  y[index] += 2 * x[index];
}

__global__ void saxpy_strided(float* y, const float* x) {
  const size_t index = size_t{threadIdx.x} * gridDim.x + blockIdx.x;
  y[index] += 2 * x[index];
}

template <class Real>
__global__ void arithmetic(float* y) {
  Real a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;
  for (int i = 0; i < 20000; ++i) a = a * b + c, b = b * c + d, c = c * d + a, d = d * a + b;
  y[blockIdx.x * blockDim.x + threadIdx.x] = a + b + c + d;
}

__global__ void sleeper() { device_work(2000); }

__global__ void short_copy(float4* y, const float4* x) {
  const size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  y[index] = x[index];
}

__global__ void short_arithmetic(float* y) {
  float a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;
  for (int i = 0; i < 500; ++i) a = a * b + c, b = b * c + d, c = c * d + a, d = d * a + b;
  y[blockIdx.x * blockDim.x + threadIdx.x] = a + b + c + d;
}

struct Arrays {
  Arrays() { CHECK(cudaMemset(x, 1, kCount * sizeof(float))); }
  float* x = device_array<float>(kCount);
  float* y = device_array<float>(kCount);
};

void strided(bool fixed) {
  const Arrays arrays;
  run_steps(
      10, [&] { (fixed ? saxpy : saxpy_strided)<<<kCount / kBlockSize, kBlockSize>>>(arrays.y, arrays.x); });
}

// cuBLAS is loaded here, so that the other workloads build with the same flags and without it.
void multiply(const Arrays& arrays, cudaDataType type) {
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                              const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  static void* library = dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW);
  CHECK(library == nullptr);
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr)
    CHECK(reinterpret_cast<decltype(&cublasCreate)>(dlsym(library, "cublasCreate_v2"))(&handle));
  constexpr int kSide = 8192;
  const float one = 1, zero = 0;
  CHECK(reinterpret_cast<Gemm*>(dlsym(library, "cublasGemmEx"))(
      handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, arrays.x, type, kSide, arrays.x, type,
      kSide, &zero, arrays.y, type, kSide, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

void each_limit() {
  const Arrays arrays;
  run_steps(3, [&] {
    saxpy<<<kCount / kBlockSize, kBlockSize>>>(arrays.y, arrays.x);
    saxpy_strided<<<kCount / kBlockSize, kBlockSize>>>(arrays.y, arrays.x);
    arithmetic<float><<<full_grid(), kBlockSize>>>(arrays.y);
    arithmetic<double><<<full_grid(), kBlockSize>>>(arrays.y);
    sleeper<<<full_grid(), kBlockSize>>>();
    multiply(arrays, CUDA_R_32F);
    multiply(arrays, CUDA_R_16BF);
  });
}

// Neither kernel lasts as long as a sample.
void short_kernels() {
  const Arrays arrays;
  run_steps(400, [&] {
    short_copy<<<kCount / 32 / kBlockSize, kBlockSize>>>(reinterpret_cast<float4*>(arrays.y),
                                                         reinterpret_cast<float4*>(arrays.x));
    short_arithmetic<<<full_grid(), kBlockSize>>>(arrays.y);
  });
}

void after_reset() {
  strided(true);
  CHECK(cudaDeviceReset());
  strided(false);
}

int main(int argc, char** argv) {
  Cases cases = {{"each_limit", each_limit}, {"short_kernels", short_kernels}, {"after_reset", after_reset}};
  add_twins(cases, "strided", strided);
  return run_cases(cases, argc, argv);
}
