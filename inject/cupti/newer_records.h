// Records of CUPTI 13.1 and later, which the headers that we build with lack.
#pragma once

#include <cupti_activity.h>

#include <cstdint>

namespace gpuinject::inject {

inline constexpr auto kGraphHostNodeKind = static_cast<CUpti_ActivityKind>(56);
inline constexpr auto kHostLaunchKind = static_cast<CUpti_ActivityKind>(58);

struct HostLaunchRecord {
  CUpti_ActivityKind kind;
  uint32_t streamId, contextId, deviceId, correlationId, processId, threadId, padding;
  uint64_t start, end;
};

struct GraphHostNodeRecord {
  CUpti_ActivityKind kind;
  uint32_t streamId, contextId, deviceId, correlationId, graphId;
  uint64_t graphNodeId;
  uint32_t processId, threadId;
  uint64_t start, end;
};

}  // namespace gpuinject::inject
