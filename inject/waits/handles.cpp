#include "inject/waits/handles.h"

namespace gpuinject::inject {

void StreamOwners::created(CUstream stream, CUcontext context) {
  const std::lock_guard lock(mutex_);
  owners_[stream] = context;
  ++generation_;
}

void StreamOwners::destroyed(CUstream stream) {
  constexpr size_t kMostRemembered = 4096;
  const std::lock_guard lock(mutex_);
  if (++destroyed_since_sweep_ > kMostRemembered) {
    std::erase_if(owners_, [](const auto& entry) { return entry.second == nullptr; });
    destroyed_since_sweep_ = 0;
  }
  owners_[stream] = nullptr;
  ++generation_;
}

CUcontext StreamOwners::owner(CUstream stream, CUcontext current) {
  const std::lock_guard lock(mutex_);
  const auto found = owners_.find(stream);
  return found != owners_.end() ? found->second : current;
}

EventNumbers::Event& EventNumbers::entry_locked(CUevent event) {
  Event& entry = events_[event];
  if (entry.id == schema::kUnknown) entry.id = ++last_id_;
  return entry;
}

EventNumbers::Event EventNumbers::find(CUevent event) {
  const std::lock_guard lock(mutex_);
  return entry_locked(event);
}

EventNumbers::Event EventNumbers::record(CUevent event, int64_t context) {
  const std::lock_guard lock(mutex_);
  Event& entry = entry_locked(event);
  entry.recording = ++last_recording_;
  entry.context = context;
  return entry;
}

void EventNumbers::forget(CUevent event) {
  const std::lock_guard lock(mutex_);
  events_.erase(event);
}

void EventNumbers::forget_all() {
  const std::lock_guard lock(mutex_);
  events_.clear();
}

}  // namespace gpuinject::inject
