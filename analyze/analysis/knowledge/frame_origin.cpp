#include "analyze/analysis/knowledge/frame_origin.h"

#include <algorithm>
#include <span>

#include "analyze/model/names/name_tree.h"

namespace gpuinject::analyze {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view kFrameworkPackages[] = {
    "torch",  "torchvision", "functorch",  "triton", "cupy",   "cupyx",      "cupy_backends", "jax",
    "jaxlib", "numba",       "numba_cuda", "cuda",   "pycuda", "tensorflow", "numpy",         "nvidia"};
// Tools that only start or wrap the user's code.
constexpr std::string_view kRunnerPackages[] = {"_pytest",   "pytest",  "pluggy",    "IPython",
                                                "ipykernel", "tornado", "traitlets", "click",
                                                "tqdm",      "absl",    "hydra",     "debugpy"};
// torch.profiler strips the folder from installed files, so these can only be known by name.
constexpr std::string_view kCommonPackages[] = {
    "transformers", "accelerate", "deepspeed",  "lightning", "pytorch_lightning", "peft", "diffusers",
    "timm",         "apex",       "flash_attn", "einops",    "torchrec",          "PIL",  "cv2",
    "tokenizers",   "pandas",     "scipy",      "sklearn"};
constexpr std::string_view kStandardModules[] = {
    "threading.py", "runpy.py",       "contextlib.py",   "functools.py", "queue.py",  "copy.py", "typing.py",
    "asyncio",      "concurrent",     "multiprocessing", "unittest",     "importlib", "enum.py", "abc.py",
    "collections",  "dataclasses.py", "inspect.py",      "json",         "logging",   "os.py",   "re",
    "selectors.py", "socket.py",      "warnings.py",     "weakref.py"};
// Frameworks that are run from a checkout, and the code that they generate.
constexpr std::string_view kFrameworkPaths[] = {
    "/torch/nn/",     "/torch/autograd/", "/torch/cuda/",    "/torch/optim/",
    "/torch/utils/",  "/torch/_",         "/torch/amp/",     "/torch/functional.py",
    "/jax/_src/",     "/cupy/_",          "/torchinductor_", "/torch/distributed/",
    "<eval_with_key", "<frozen ",         "<built-in",       "<__array_function__"};

constexpr std::string_view kSystemFolders[] = {
    "/usr/lib/",       "/usr/lib64/",        "/lib/",        "/lib64/",    "/usr/include/",
    "/usr/local/cuda", "/usr/local/nvidia/", "/opt/nvidia/", "/opt/cuda/", "/rustc/"};
constexpr std::string_view kPlatformSources[] = {"/include/c++/",
                                                 "/lib/gcc/",
                                                 "/sysroot/",
                                                 "/sysdeps/",
                                                 "-linux/include/",
                                                 "/include/crt/",
                                                 "/cuda_runtime",
                                                 "/include/cuda/",
                                                 "/include/thrust/",
                                                 "/include/cub/",
                                                 "/cccl/",
                                                 "/include/cutlass/",
                                                 "/Kokkos_",
                                                 "/include/ATen/",
                                                 "/include/c10/",
                                                 "/include/torch/",
                                                 "/pybind11/",
                                                 "/nanobind/",
                                                 "tmpxft_",
                                                 ".cudafe1.",
                                                 "/share/julia/",
                                                 "/packages/CUDA",
                                                 "/packages/GPUArrays",
                                                 "/packages/GPUCompiler/",
                                                 "/packages/KernelAbstractions/"};
constexpr std::string_view kPackageFolders[] = {"/site-packages/",   "/dist-packages/", "/.julia/packages/",
                                                "/.cargo/registry/", "/src/conda/",     "/conda-bld/",
                                                "/feedstock_root/"};
constexpr std::string_view kPlatformLibraries[] = {
    "libcuda",     "libcublas",   "libcudnn",   "libcufft",     "libcurand",        "libcusolver",
    "libcusparse", "libcutensor", "libcupti",   "libnv",        "libnccl",          "libtorch",
    "libc10",      "libkokkos",   "libmpi",     "libgomp",      "libomp",           "libc.",
    "libc-",       "libstdc++",   "libpthread", "libffi",       "libpython",        "python",
    "libjulia",    "julia",       "ld-linux",   "libgpuinject", "libToolsInjection"};
constexpr std::string_view kPlatformScopes[] = {"std",    "__gnu_cxx", "thrust",  "cub",  "cuda",
                                                "cudart", "Kokkos",    "cutlass", "RAJA", "rmm",
                                                "torch",  "at",        "c10"};
// Besides the functions of the API, a program that links the CUDA runtime statically holds these.
constexpr std::string_view kPlatformFunctions[] = {
    "libcudart_static_",       "__cudart", "__cuda",  "__device_stub_",
    "__wrapper__device_stub_", "__nv_",    "__sti__", "__libc_"};

bool is_one_of(std::string_view text, Names names) {
  return std::find(names.begin(), names.end(), text) != names.end();
}

bool starts_with_one_of(std::string_view text, Names names) {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return text.starts_with(name); });
}

bool contains_one_of(std::string_view text, Names names) {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return text.find(name) != std::string_view::npos; });
}

// The first folder below site-packages, or nothing.
std::string_view installed_package(std::string_view path) {
  constexpr std::string_view kEnding = "-packages/";
  const size_t at = std::min(path.rfind("/site-packages/"), path.rfind("/dist-packages/"));
  if (at == std::string_view::npos) return {};
  path.remove_prefix(path.find(kEnding, at) + kEnding.size());
  return path.substr(0, path.find('/'));
}

// `package_path` is set for a package that was installed outside the usual folders.
FrameOrigin python_origin(std::string_view file, std::string_view package_path) {
  if (file.empty() || contains_one_of(file, kFrameworkPaths)) return FrameOrigin::kPlatform;
  const std::string_view installed =
      package_path.empty() ? installed_package(file) : package_path.substr(package_path.rfind('/') + 1);
  const std::string_view package = installed.empty() ? file.substr(0, file.find('/')) : installed;
  if (is_one_of(package, kFrameworkPackages) || is_one_of(package, kRunnerPackages))
    return FrameOrigin::kPlatform;
  if (!installed.empty() || is_one_of(package, kCommonPackages)) return FrameOrigin::kPackage;

  constexpr std::string_view kStandardFolders[] = {"/lib/python3", "/lib64/python3"};
  const bool is_launcher = file.substr(0, file.rfind('/')).ends_with("/bin") && !file.ends_with(".py");
  if (is_launcher || contains_one_of(file, kStandardFolders) || is_one_of(package, kStandardModules)) {
    return FrameOrigin::kPlatform;
  }
  // That is the name of a program given with -c, but also of much generated code.
  return file == "<string>" ? FrameOrigin::kUserFunction : FrameOrigin::kUserLine;
}

bool is_platform_function(std::string_view function, bool has_line) {
  const NameTree name = parse_name(function);
  if (name.empty()) return false;
  const std::string_view first = name[0].text;
  if (name.size() > 1) return is_one_of(first, kPlatformScopes);
  const bool named_like_api =
      first.starts_with("cuda") && first.size() > 4 && first[4] >= 'A' && first[4] <= 'Z';
  return (named_like_api && !has_line) || first == "_start" || starts_with_one_of(first, kPlatformFunctions);
}

FrameOrigin compiled_origin(const schema::Frame& frame) {
  const std::string_view module = frame.module;
  const bool has_line = !frame.file.empty();
  const bool in_julia_base = frame.file.ends_with(".jl") && !frame.file.starts_with('/');
  if (starts_with_one_of(module.substr(module.rfind('/') + 1), kPlatformLibraries) ||
      starts_with_one_of(module, kSystemFolders) || starts_with_one_of(frame.file, kSystemFolders) ||
      contains_one_of(frame.file, kPlatformSources) || in_julia_base ||
      is_platform_function(frame.function, has_line) || (!has_line && frame.function.empty())) {
    return FrameOrigin::kPlatform;
  }
  // The Python line that calls into an installed extension says more than the extension's own.
  if (contains_one_of(module, kPackageFolders) || module.find("/lib-dynload/") != std::string_view::npos) {
    return FrameOrigin::kPlatform;
  }
  if (contains_one_of(frame.file, kPackageFolders)) return FrameOrigin::kPackage;
  if (has_line) return FrameOrigin::kUserLine;
  return frame.language == "jit" ? FrameOrigin::kPackage : FrameOrigin::kUserFunction;
}

}  // namespace

FrameOrigin origin_of(const schema::Frame& frame) {
  return frame.language == "python" ? python_origin(frame.file, frame.module) : compiled_origin(frame);
}

}  // namespace gpuinject::analyze
