#include "schema/call_names.h"

#include <algorithm>

namespace gpuinject::schema {
namespace {

constexpr std::string_view kGetters[] = {
    "cudaGetDevice",
    "cudaGetDeviceCount",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaDeviceGetAttribute",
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
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxGetState",
    "cuGetProcAddress",
    "cuKernelGetName",
    "cuFuncGetName",
    "cuStreamIsCapturing",
    "cuStreamGetCaptureInfo",
};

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

std::span<const std::string_view> getter_names() { return kGetters; }

bool is_getter(std::string_view name) {
  return std::find(std::begin(kGetters), std::end(kGetters), name) != std::end(kGetters);
}

bool is_poll(std::string_view name) {
  return name == "cudaStreamQuery" || name == "cuStreamQuery" || name == "cudaEventQuery" ||
         name == "cuEventQuery";
}

}  // namespace gpuinject::schema
