// The functions of CUPTI and of the driver that the tracer uses. Both libraries are found at run time.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_result.h>
#include <cupti_version.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpuinject::inject {

// Why this process cannot be traced, with the remedy.
struct CannotTrace : std::runtime_error {
  CannotTrace(const char* note_code, const std::string& message) : runtime_error(message), code(note_code) {}
  const char* code;
};

// Values of cuptiGetVersion.
inline constexpr uint32_t kCupti12_0 = 18;
inline constexpr uint32_t kCupti12_3 = 21;
inline constexpr uint32_t kCupti12_4 = 22;
inline constexpr uint32_t kCupti12_8 = 26;
inline constexpr uint32_t kCupti13_0 = 130000;

struct Cupti {
  std::string path;
  void* handle = nullptr;
  uint32_t version = 0;
  int driver_version = 0;

  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiEnableDomain) enable_domain = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffer_callbacks = nullptr;
  decltype(&cuptiActivitySetAttribute) set_attribute = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityDisable) disable = nullptr;
  decltype(&cuptiActivityFlushAll) flush_all = nullptr;
  decltype(&cuptiActivityGetNextRecord) get_next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped_records = nullptr;

  // Each of these may be missing.
  decltype(&cuptiSubscribe_v2) subscribe_v2 = nullptr;
  decltype(&cuptiActivityEnableRuntimeApi) enable_runtime_call = nullptr;
  decltype(&cuptiActivityEnableDriverApi) enable_driver_call = nullptr;
  decltype(&cuptiActivityEnableAllSyncRecords) enable_all_sync_records = nullptr;
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure_unified_memory = nullptr;
  decltype(&cuptiActivityEnableDeviceGraph) enable_device_graphs = nullptr;
  decltype(&cuptiGetTimestamp) get_timestamp = nullptr;
  decltype(&cuptiGetContextId) get_context_id = nullptr;
  decltype(&cuptiGetDeviceId) get_device_id = nullptr;
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiGetGraphNodeId) get_graph_node_id = nullptr;
  decltype(&cuDriverGetVersion) driver_get_version = nullptr;
  decltype(&cuStreamGetCtx) stream_get_context = nullptr;

  bool gives_stream_ids() const { return get_context_id != nullptr && get_stream_id != nullptr; }
  // Such as "CUPTI_ERROR_NOT_INITIALIZED (15)".
  std::string describe(CUptiResult result) const;
  // Without suffixes.
  std::string name_of(const CUpti_ActivityAPI& call) const;
};

// Loads CUPTI, for good. `chosen` is the user's choice of file, if there is one. Throws CannotTrace.
Cupti load_cupti(const std::string& chosen);

// The paths of the program's shared libraries.
std::vector<std::string> loaded_libraries();

// The files and library names to try, the best first.
std::vector<std::string> cupti_candidates(const std::string& chosen, int driver_version);

}  // namespace gpuinject::inject
