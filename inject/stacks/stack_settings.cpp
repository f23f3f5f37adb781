#include <algorithm>

#include "inject/stacks/stack_recorder.h"
#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

// How the names begin, after "cuda" or "cu".
constexpr std::string_view kWantedBeginnings[] = {
    "Launch",
    "GraphLaunch",
    "GraphInstantiate",
    "GraphExecUpdate",
    "Memcpy",
    "Memset",
    "MemPrefetch",
    "Malloc",
    "Free",
    "MemAlloc",
    "MemFree",
    "HostAlloc",
    "HostRegister",
    "HostUnregister",
    "MemHostAlloc",
    "MemHostRegister",
    "MemCreate",
    "MemHostUnregister",
    "MemRelease",
    "MemMap",
    "MemUnmap",
    "MemSetAccess",
    "MemPoolTrimTo",
    "ModuleLoad",
    "ModuleUnload",
    "LibraryLoad",
    "LinkComplete",
    "StreamCreate",
    "StreamDestroy",
    "StreamEndCapture",
    "GraphExecDestroy",
    "MemGetInfo",
    "GetDeviceProperties",
    "IpcOpenMemHandle",
    "StreamAddCallback",
};

}  // namespace

std::optional<StackMode> parse_stack_mode(std::string_view text) {
  if (text.empty() || text == "sampled") return StackMode::kSampled;
  if (text == "all") return StackMode::kAll;
  if (text == "off") return StackMode::kOff;
  return std::nullopt;
}

bool wants_stack(std::string_view call_name) {
  std::string_view name = schema::plain_call_name(call_name);
  if (!name.starts_with("cu")) return false;
  if (schema::is_poll(name)) return true;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  return name.ends_with("Synchronize") ||
         std::any_of(std::begin(kWantedBeginnings), std::end(kWantedBeginnings),
                     [&](std::string_view beginning) { return name.starts_with(beginning); });
}

}  // namespace gpuinject::inject
