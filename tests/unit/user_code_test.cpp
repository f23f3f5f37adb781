#include "analyze/analysis/places/user_code.h"

#include <gtest/gtest.h>

namespace gpuinject::analyze {
namespace {

using schema::Frame;

Frame python(const char* file, const char* function = "f") {
  return {.language = "python", .function = function, .file = file, .line = 7};
}

Frame native(const char* module, const char* function, const char* file = "") {
  return {.language = "native", .module = module, .function = function, .file = file, .line = 9};
}

// Takes the innermost frame first.
std::string place_of(const std::vector<Frame>& frames) {
  Trace trace;
  trace.frames.assign(frames.rbegin(), frames.rend());
  for (Index at = 0; at < frames.size(); ++at) trace.stacks.push_back({at == 0 ? kNone : at - 1, at});
  const Index chosen = first_user_frames(trace).back();
  return chosen == kNone ? "" : frame_label(trace.frames[chosen]);
}

TEST(UserCode, SkipsWhatThePythonProgramCalls) {
  for (const Frame& inner : {
           python("/env/lib/python3.12/site-packages/torch/_tensor.py"),
           python("/usr/lib/python3/dist-packages/other/model.py"),
           python("/usr/lib64/python3.11/contextlib.py"),
           python("/src/pytorch/torch/nn/functional.py"),
           python("/tmp/torchinductor_me/ab/cab.py"),
           python("torch/nn/modules/linear.py"),
           python("transformers/trainer.py"),
           python("<eval_with_key>.3"),
           python("<string>"),
           native("/env/lib/libffi.so.8", "ffi_call", "/build/ffi64.c"),
           native("/env/lib/python3.12/site-packages/ext/_C.so", "run", "/build/run.cpp"),
           native("/opt/blas/libblas.so", "gemm"),
       }) {
    EXPECT_EQ(place_of({inner, python("/opt/torch/train.py", "step"), python("/opt/torch/main.py")}),
              "train.py:7 in step")
        << inner.file << inner.module;
  }
}

TEST(UserCode, IsAnInstalledProgramWhenOnlyItsLauncherCallsIt) {
  EXPECT_EQ(place_of({python("/env/lib/python3.12/site-packages/torch/cuda/memory.py"),
                      python("/env/lib/python3.12/site-packages/server/engine.py", "serve"),
                      python("/env/bin/server", "<module>"), python("<frozen runpy>")}),
            "engine.py:7 in serve");
}

TEST(UserCode, SkipsHeadersAndTheStaticRuntime) {
  EXPECT_EQ(place_of({native("/home/app", "libcudart_static_1f"), native("/home/app", "cudaMemcpy"),
                      native("/home/app", "thrust::copy<int*>(int*)", "/deps/t/copy.h"),
                      native("/home/app", "for_each<F>", "/opt/gcc/include/c++/13/bits/stl_algo.h"),
                      native("/home/app", "void sim::Grid<float>::fetch<3>(int) const", "/home/grid.h"),
                      native("/home/app", "main", "/home/main.cpp")}),
            "grid.h:9 in Grid::fetch");
}

TEST(UserCode, NamesTheFunctionWithoutDebugInformation) {
  EXPECT_EQ(place_of({native("/home/app", "cudaFree"), native("/home/app", "solve(int)")}), "app in solve");
  EXPECT_EQ(place_of({native("/home/app", ""), native("/usr/lib/libc.so.6", "__libc_start_main")}), "");
}

TEST(UserCode, IsTheLaunchAndNotTheKernel) {
  const Frame stub = native("/home/app", "__device_stub__Z5relaxPf(float*)", "/tmp/tmpxft_1.cudafe1.stub.c");
  const Frame shim = native("/home/app", "relax(float*)", "/home/kernels.cu");
  const Frame launch = native("/home/app", "step", "/home/step.cu");
  const Frame main = native("/home/app", "main", "/home/main.cu");
  EXPECT_EQ(place_of({stub, shim, launch, main}), "step.cu:9 in step");
  EXPECT_EQ(place_of({stub, launch, main}), "step.cu:9 in step");
}

TEST(UserCode, SkipsJuliaPackages) {
  const auto jit = [](const char* file) {
    return Frame{.language = "jit", .function = "f", .file = file, .line = 2};
  };
  EXPECT_EQ(place_of({jit("/home/.julia/packages/CUDA/x/src/array.jl"), jit("./abstractarray.jl"),
                      jit("/home/model.jl")}),
            "model.jl:2 in f");
}

}  // namespace
}  // namespace gpuinject::analyze
