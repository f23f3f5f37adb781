#include "inject/cupti/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

template <class Function>
bool find(void* library, const char* name, Function& function) {
  function = library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
  return function != nullptr;
}

void find_driver_functions(Cupti& cupti) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  find(driver, "cuStreamGetCtx", cupti.stream_get_context);
  if (find(driver, "cuDriverGetVersion", cupti.driver_get_version))
    cupti.driver_get_version(&cupti.driver_version);
}

bool find_cupti_functions(void* library, Cupti& cupti) {
  find(library, "cuptiSubscribe_v2", cupti.subscribe_v2);
  find(library, "cuptiActivityEnableRuntimeApi", cupti.enable_runtime_call);
  find(library, "cuptiActivityEnableDriverApi", cupti.enable_driver_call);
  find(library, "cuptiActivityEnableAllSyncRecords", cupti.enable_all_sync_records);
  find(library, "cuptiActivityConfigureUnifiedMemoryCounter", cupti.configure_unified_memory);
  find(library, "cuptiActivityEnableDeviceGraph", cupti.enable_device_graphs);
  find(library, "cuptiGetTimestamp", cupti.get_timestamp);
  find(library, "cuptiGetContextId", cupti.get_context_id);
  find(library, "cuptiGetDeviceId", cupti.get_device_id);
  find(library, "cuptiGetStreamIdEx", cupti.get_stream_id);
  find(library, "cuptiGetGraphNodeId", cupti.get_graph_node_id);
  decltype(&cuptiGetVersion) get_version = nullptr;
  return find(library, "cuptiGetVersion", get_version) && get_version(&cupti.version) == CUPTI_SUCCESS &&
         find(library, "cuptiGetResultString", cupti.get_result_string) &&
         find(library, "cuptiSubscribe", cupti.subscribe) &&
         find(library, "cuptiEnableCallback", cupti.enable_callback) &&
         find(library, "cuptiEnableDomain", cupti.enable_domain) &&
         find(library, "cuptiGetCallbackName", cupti.get_callback_name) &&
         find(library, "cuptiSetThreadIdType", cupti.set_thread_id_type) &&
         find(library, "cuptiActivityRegisterCallbacks", cupti.register_buffer_callbacks) &&
         find(library, "cuptiActivitySetAttribute", cupti.set_attribute) &&
         find(library, "cuptiActivityEnable", cupti.enable) &&
         find(library, "cuptiActivityDisable", cupti.disable) &&
         find(library, "cuptiActivityFlushAll", cupti.flush_all) &&
         find(library, "cuptiActivityGetNextRecord", cupti.get_next_record) &&
         find(library, "cuptiActivityGetNumDroppedRecords", cupti.get_dropped_records);
}

std::string path_of(const Cupti& cupti) {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(cupti.subscribe), &library) != 0 ? library.dli_fname : "";
}

}  // namespace

std::string Cupti::describe(CUptiResult result) const {
  const char* name = nullptr;
  if (get_result_string(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "error";
  return fmt::format("{} ({})", name, static_cast<int>(result));
}

std::string Cupti::name_of(const CUpti_ActivityAPI& call) const {
  const bool is_runtime = call.kind == CUPTI_ACTIVITY_KIND_RUNTIME;
  const char* name = nullptr;
  const CUptiResult result = get_callback_name(
      is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, call.cbid, &name);
  if (result == CUPTI_SUCCESS && name != nullptr) return std::string(schema::plain_call_name(name));
  return fmt::format("{} call {}", is_runtime ? "runtime" : "driver", +call.cbid);
}

Cupti load_cupti(const std::string& chosen) {
  Cupti cupti;
  find_driver_functions(cupti);
  std::string first_error;
  for (const std::string& candidate : cupti_candidates(chosen, cupti.driver_version)) {
    void* library = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) {
      const char* error = dlerror();
      if (first_error.empty() && error != nullptr) first_error = error;
      continue;
    }
    const bool usable = find_cupti_functions(library, cupti) && cupti.version >= kCupti12_0;
    dlerror();  // the program must not meet our failed look-ups
    if (!usable) {
      throw CannotTrace(
          "cupti_too_old",
          fmt::format("nothing is traced, because {} is not CUPTI 12 or later. Use a build of the "
                      "program for CUDA 12 or later, or point GPUINJECT_CUPTI at a newer libcupti.",
                      candidate));
    }
    cupti.handle = library;
    cupti.path = path_of(cupti);
    return cupti;
  }
  throw CannotTrace(
      "cupti_missing",
      fmt::format("nothing is traced, because CUPTI was not found ({}). Install it with `pip install "
                  "nvidia-cuda-cupti` (nvidia-cuda-cupti-cu12 for CUDA 12) or the CUDA toolkit, or "
                  "point GPUINJECT_CUPTI at libcupti.so.",
                  first_error));
}

}  // namespace gpuinject::inject
