#include "analyze/model/call_kinds.h"

#include "schema/call_names.h"

namespace gpuinject::analyze {
namespace {

struct Rule {
  std::string_view prefix;  // of the name without "cuda" or "cu", so that one rule serves both APIs
  CallKind kind;
  bool pins_memory = false;
};

using enum CallKind;

// The first rule that matches applies.
constexpr Rule kRules[] = {
    {"LaunchHostFunc", kHostFunction},
    {"StreamAddCallback", kHostFunction},
    {"Launch", kLaunch},
    {"GraphLaunch", kGraphLaunch},
    {"Memcpy", kCopy},
    {"MemPrefetch", kCopy},
    {"Memset", kMemset},
    {"StreamSynchronize", kStreamSync},
    {"EventSynchronize", kEventSync},
    {"DeviceSynchronize", kDeviceSync},
    {"CtxSynchronize", kDeviceSync},
    {"ThreadSynchronize", kDeviceSync},
    {"ExecutionCtxSynchronize", kDeviceSync},
    {"EventRecord", kEventRecord},
    {"CtxRecordEvent", kEventRecord},
    {"GreenCtxRecordEvent", kEventRecord},
    {"ExecutionCtxRecordEvent", kEventRecord},
    {"CtxWaitEvent", kStreamWaitEvent},
    {"GreenCtxWaitEvent", kStreamWaitEvent},
    {"ExecutionCtxWaitEvent", kStreamWaitEvent},
    {"StreamWaitEvent", kStreamWaitEvent},
    {"MallocHost", kAllocate, true},
    {"HostAlloc", kAllocate, true},
    {"HostRegister", kAllocate, true},
    {"MemAllocHost", kAllocate, true},
    {"MemHostAlloc", kAllocate, true},
    {"MemHostRegister", kAllocate, true},
    {"FreeHost", kFree, true},
    {"HostUnregister", kFree, true},
    {"MemFreeHost", kFree, true},
    {"MemHostUnregister", kFree, true},
    {"Malloc", kAllocate},
    {"MemAlloc", kAllocate},
    {"MemCreate", kAllocate},
    {"MemMap", kAllocate},
    {"MemSetAccess", kAllocate},
    {"MemAddressReserve", kAllocate},
    {"ArrayCreate", kAllocate},
    {"Array3DCreate", kAllocate},
    {"Free", kFree},
    {"MemFree", kFree},
    {"MemRelease", kFree},
    {"MemUnmap", kFree},
    {"MemAddressFree", kFree},
    {"MemPoolTrimTo", kFree},
    {"ArrayDestroy", kFree},
    {"ModuleLoad", kModuleLoad},
    {"ModuleUnload", kModuleLoad},
    {"ModuleGetFunction", kModuleLoad},
    {"LibraryLoad", kModuleLoad},
    {"LibraryUnload", kModuleLoad},
    {"LibraryGet", kModuleLoad},
    {"KernelGetFunction", kModuleLoad},
    {"FuncLoad", kModuleLoad},
    {"Link", kModuleLoad},
    {"GraphInstantiate", kGraphBuild},
    {"GraphCreate", kGraphBuild},
    {"GraphAdd", kGraphBuild},
    {"GraphDestroy", kGraphBuild},
    {"GraphExecDestroy", kGraphBuild},
    {"GraphExecUpdate", kGraphBuild},
    {"GraphUpload", kGraphBuild},
    {"GraphClone", kGraphBuild},
    {"StreamBeginCapture", kGraphBuild},
    {"StreamEndCapture", kGraphBuild},
    {"Init", kLifecycle},
    {"CtxCreate", kLifecycle},
    {"CtxDestroy", kLifecycle},
    {"DeviceReset", kLifecycle},
    {"DevicePrimaryCtxRe", kLifecycle},
    {"Profiler", kLifecycle},
};

}  // namespace

CallName classify_call(std::string_view recorded_name) {
  const std::string cuda_name = schema::as_cuda_name(recorded_name);
  std::string_view name = cuda_name;
  CallName call{.name = std::string(recorded_name), .asynchronous = name.ends_with("Async")};
  if (schema::is_poll(name)) call.kind = kPoll;
  if (schema::is_getter(name)) call.kind = kGetter;
  if (call.kind != kOther || !name.starts_with("cu")) return call;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  for (const Rule& rule : kRules) {
    if (!name.starts_with(rule.prefix)) continue;
    call.kind = rule.kind;
    call.pins_memory = rule.pins_memory;
    break;
  }
  return call;
}

}  // namespace gpuinject::analyze
