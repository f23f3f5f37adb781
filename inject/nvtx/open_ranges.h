// The NVTX ranges that a thread has open, and what their payloads say of the work that it launches.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "inject/nvtx/payloads.h"
#include "schema/origin_writer.h"

namespace gpuinject::inject {

class OpenRanges {
 public:
  struct Range {
    nvtx::Domain domain = nullptr;
    std::string name;
    nvtx::Payload payload;
  };

  void push(nvtx::Domain domain, std::string_view name, const nvtx::Payload& payload);
  void pop(nvtx::Domain domain, const nvtx::Payload& payload);

  // The outermost first.
  std::span<const Range> all() const { return {ranges_.data(), depth_}; }
  // NCCL launches one kernel for all the messages of a group, when the group ends.
  bool has_messages() const { return messages_.message_bytes != schema::kUnknown; }
  void take_messages(schema::Origin& origin);

 private:
  void follow_nccl(std::string_view name, const nvtx::Payload& payload);

  std::vector<Range> ranges_;  // those beyond `depth_` are kept for their memory
  size_t depth_ = 0;
  size_t too_deep_ = 0;
  int open_groups_ = 0;
  nvtx::Payload messages_;
};

}  // namespace gpuinject::inject
