// CUPTI's own functions. Version 12 is CUDA 12.0's, which has none of the later ones. It also lacks
// cuptiGetStreamIdEx, so that the tracer has to ask for records of waits.
#include <cupti_version.h>

#include <algorithm>
#include <cstdio>

#include "tests/standin/activity.h"

using namespace standin;

namespace {

Activity& activity = *new Activity(STANDIN_MAJOR >= 13);

[[maybe_unused]] const bool attached = (attach(&activity), true);

CUptiResult set(Activity::Switches& switches, CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on) {
  if (id >= Activity::kIds) return CUPTI_ERROR_INVALID_PARAMETER;
  switches.at(domain)[id] = on;
  return CUPTI_SUCCESS;
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) {
  constexpr uint32_t kVersionOfCuda12 = 19;
  *version = STANDIN_MAJOR >= 13 ? CUPTI_API_VERSION : kVersionOfCuda12;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "CUPTI_ERROR_OF_THE_STAND_IN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  std::string holder;
  return activity.subscribe(callback, "", holder);
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return set(activity.callbacks, domain, id, on != 0);
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain) {
  for (auto& callback : activity.callbacks.at(domain)) callback = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (id >= Activity::kIds) return CUPTI_ERROR_INVALID_PARAMETER;
  for (const Function& function : functions()) {
    if (function.domain != domain || function.id != id) continue;
    *name = function.name;
    return CUPTI_SUCCESS;
  }
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return activity.register_callbacks(request, complete);
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t*, void* value) {
  if (STANDIN_MAJOR >= 13 && attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
    return CUPTI_SUCCESS;
  if (attribute != CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER) return CUPTI_ERROR_INVALID_PARAMETER;
  activity.client_zeroes_buffers = *static_cast<uint8_t*>(value) != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return activity.enable(kind, true); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return activity.enable(kind, false); }
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  standin::collect_graph_times();
  return activity.flush(flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
CUptiResult cuptiFinalize() { broken_rule("cuptiFinalize crashes programs"); }

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = buffer;
  if (*record != nullptr)
    next = reinterpret_cast<uint8_t*>(*record) + reinterpret_cast<RecordSize*>(*record)[-1];
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next + sizeof(RecordSize));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = activity.dropped.exchange(0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig*, uint32_t) {
  return CUPTI_SUCCESS;
}

// A stand-in handle is its own id.
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  *id = reinterpret_cast<uintptr_t>(context);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = *reinterpret_cast<const uint64_t*>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext, uint32_t* id) {
  *id = 0;
  return CUPTI_SUCCESS;
}

#if STANDIN_MAJOR >= 13
CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t* id) {
  if (context == nullptr && stream == nullptr) return CUPTI_ERROR_INVALID_STREAM;
  *id = reinterpret_cast<uintptr_t>(stream);
  if (stream == nullptr) *id = per_thread != 0 ? kPerThreadStream : kLegacyStream;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*,
                              CUpti_SubscriberParams* who) {
  std::string holder;
  const CUptiResult result = activity.subscribe(callback, who->subscriberName, holder);
  std::snprintf(who->oldSubscriberName, who->oldSubscriberSize, "%s", holder.c_str());
  return result;
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) {
  // As measured: once CUDA has started this does nothing, and still succeeds, unless some runtime call is on.
  const auto& calls = activity.calls.at(CUPTI_CB_DOMAIN_RUNTIME_API);
  if (driver_has_started() && std::find(calls.begin(), calls.end(), true) == calls.end())
    return CUPTI_SUCCESS;
  return set(activity.calls, CUPTI_CB_DOMAIN_RUNTIME_API, id, on != 0);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) {
  return set(activity.calls, CUPTI_CB_DOMAIN_DRIVER_API, id, on != 0);
}

CUptiResult cuptiActivityEnableDeviceGraph(uint8_t on) {
  return activity.enable(CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE, on != 0);
}

CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t) { return CUPTI_SUCCESS; }
#endif
