#include "schema/call_names.h"

#include <algorithm>
#include <utility>

namespace gpuinject::schema {
namespace {

constexpr std::string_view kGetters[] = {
    "cudaGetDevice",
    "cudaGetDeviceCount",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaStreamIsCapturing",
    "cudaStreamGetCaptureInfo",
    "cudaStreamGetDevice",
    "cudaStreamGetFlags",
    "cudaStreamGetId",
    "cudaStreamGetPriority",
    "cuCtxGetApiVersion",
    "cuStreamGetCtx",
    "cuStreamGetDevice",
    "cuStreamGetFlags",
    "cuStreamGetId",
    "cuCtxGetCurrent",
    "cuCtxGetDevice",
    "cuCtxGetId",
    "cuDevicePrimaryCtxGetState",
    "cuGetProcAddress",
    "cuKernelGetName",
    "cuFuncGetName",
    "cuStreamIsCapturing",
    "cuStreamGetCaptureInfo",
};

// By name, after "cuda" or "cu".
constexpr std::pair<std::string_view, WaitRole> kWaitRoles[] = {
    {"DeviceSynchronize", WaitRole::kContext},
    {"ThreadSynchronize", WaitRole::kContext},
    {"CtxSynchronize", WaitRole::kContext},
    {"StreamSynchronize", WaitRole::kStream},
    {"StreamQuery", WaitRole::kStream},
    {"EventSynchronize", WaitRole::kEvent},
    {"EventQuery", WaitRole::kEvent},
    {"StreamWaitEvent", WaitRole::kStreamWaitEvent},
    {"EventRecord", WaitRole::kRecord},
    {"EventRecordWithFlags", WaitRole::kRecordWithFlags},
    {"EventDestroy", WaitRole::kDestroyEvent},
    {"ExecutionCtxSynchronize", WaitRole::kContext},
    {"CtxRecordEvent", WaitRole::kRecordGivenContext},
    {"GreenCtxRecordEvent", WaitRole::kRecordContext},
    {"ExecutionCtxRecordEvent", WaitRole::kRecordContext},
    {"CtxWaitEvent", WaitRole::kGivenContextWaitEvent},
    {"GreenCtxWaitEvent", WaitRole::kContextWaitEvent},
    {"ExecutionCtxWaitEvent", WaitRole::kContextWaitEvent},
};

// Beginnings of HIP's names, where CUDA's differ by more than the prefix.
constexpr std::pair<std::string_view, std::string_view> kHipBeginnings[] = {
    {"hipModuleLaunch", "cuLaunch"},
    {"hipExtModuleLaunch", "cuLaunch"},
    {"hipHccModuleLaunch", "cuLaunch"},
    {"hipDrvLaunch", "cuLaunch"},
    {"hipHostMalloc", "cudaMallocHost"},
    {"hipHostFree", "cudaFreeHost"},
    {"hipCtxGet", "cuCtxGet"},
    {"hipDrv", "cu"},
    {"hipExt", "cuda"},
    {"hip", "cuda"}};

bool is_variant_suffix(std::string_view suffix) {
  if (suffix == "ptsz" || suffix == "ptds") return true;
  return suffix.size() > 1 && suffix[0] == 'v' &&
         suffix.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

std::string_view plain_call_name(std::string_view name) {
  for (size_t cut = name.rfind('_'); cut != std::string_view::npos && cut > 0; cut = name.rfind('_')) {
    if (!is_variant_suffix(name.substr(cut + 1))) break;
    name = name.substr(0, cut);
  }
  return name;
}

std::string as_cuda_name(std::string_view name) {
  for (const auto& [hip, cuda] : kHipBeginnings) {
    if (!name.starts_with(hip)) continue;
    if (name.ends_with("_spt")) name.remove_suffix(4);  // for the thread's own stream, like _ptsz
    return std::string(cuda).append(name.substr(hip.size()));
  }
  return std::string(name);
}

std::span<const std::string_view> getter_names() { return kGetters; }

bool is_getter(std::string_view name) {
  return std::find(std::begin(kGetters), std::end(kGetters), name) != std::end(kGetters);
}

WaitRole wait_role(std::string_view full_name) {
  if (full_name == "cuCtxSynchronize_v2") return WaitRole::kGivenContext;
  std::string_view name = plain_call_name(full_name);
  if (!name.starts_with("cu")) return WaitRole::kNone;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  for (const auto& [known, role] : kWaitRoles) {
    if (known == name) return role;
  }
  return WaitRole::kNone;
}

bool is_poll(std::string_view name) {
  return name == "cudaStreamQuery" || name == "cuStreamQuery" || name == "cudaEventQuery" ||
         name == "cuEventQuery";
}

}  // namespace gpuinject::schema
