#include "inject/nvtx/open_ranges.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace gpuinject::inject {
namespace {

using schema::kUnknown;

constexpr size_t kDeepestRange = 128;

// The sizes of the latest communicators. A race can only lose one.
struct Communicator {
  std::atomic<int64_t> id;
  std::atomic<int64_t> ranks;
};
std::array<Communicator, 256> communicators;

void add_communicator(const nvtx::Payload& payload) {
  static std::atomic<size_t> added{0};
  Communicator& slot = communicators[added++ % communicators.size()];
  slot.ranks = payload.ranks;
  slot.id = payload.communicator;
}

int64_t ranks_of(int64_t communicator) {
  for (const Communicator& known : communicators) {
    if (known.id == communicator && known.ranks > 0) return known.ranks;
  }
  return kUnknown;
}

}  // namespace

void OpenRanges::push(nvtx::Domain domain, std::string_view name, const nvtx::Payload& payload) {
  if (domain != nullptr && name.starts_with("nccl")) follow_nccl(name, payload);
  if (depth_ == kDeepestRange) return void(++too_deep_);
  if (depth_ == ranges_.size()) ranges_.emplace_back();
  Range& range = ranges_[depth_++];
  range.domain = domain;
  range.name = name;
  range.payload = payload;
}

void OpenRanges::pop(nvtx::Domain domain, const nvtx::Payload& payload) {
  if (payload.ranks != kUnknown) add_communicator(payload);
  if (too_deep_ > 0) return void(--too_deep_);
  for (size_t index = depth_; index-- > 0;) {
    if (ranges_[index].domain != domain) continue;
    for (--depth_; index < depth_; ++index) std::swap(ranges_[index], ranges_[index + 1]);
    return;
  }
}

void OpenRanges::follow_nccl(std::string_view name, const nvtx::Payload& payload) {
  if (open_groups_ == 0) messages_ = {};
  if (name == "ncclGroupStart") ++open_groups_;
  if (name == "ncclGroupEnd") open_groups_ = std::max(open_groups_ - 1, 0);
  if (payload.message_bytes == kUnknown) return;
  messages_.message_bytes = std::max<int64_t>(messages_.message_bytes, 0) + payload.message_bytes;
  messages_.communicator = payload.communicator;
}

void OpenRanges::take_messages(schema::Origin& origin) {
  origin.message_bytes = messages_.message_bytes;
  origin.communicator = messages_.communicator;
  origin.ranks = ranks_of(messages_.communicator);
  messages_ = {};
}

}  // namespace gpuinject::inject
