#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuinject::analyze {

// What a call is for, told by its name. Whether it blocked is told by its timing: see
// analysis/timeline/waits.h. The order matters: kinds that submit work, and those that wait, are tested as
// ranges.
enum class CallKind : uint8_t {
  kLaunch,  // of one kernel
  kGraphLaunch,
  kCopy,
  kMemset,
  kStreamSync,
  kEventSync,
  kDeviceSync,
  kPoll,
  kEventRecord,
  kStreamWaitEvent,
  kAllocate,
  kFree,
  kModuleLoad,  // and compiling
  kGraphBuild,
  kLifecycle,     // starting and ending CUDA, a context or a profile
  kHostFunction,  // it queues one
  kGetter,
  kOther,
};

struct CallName {
  std::string name;
  CallKind kind = CallKind::kOther;
  bool asynchronous = false;  // by its name
  bool pins_memory = false;   // or unpins it

  bool loads_code() const {
    return name.find("ModuleLoad") != std::string::npos || name.find("LibraryLoad") != std::string::npos;
  }
  bool submits_work() const { return kind <= CallKind::kMemset; }
  bool launches() const { return kind <= CallKind::kGraphLaunch; }
  bool synchronizes() const { return kind >= CallKind::kStreamSync && kind <= CallKind::kDeviceSync; }
};

CallName classify_call(std::string_view name);

}  // namespace gpuinject::analyze
