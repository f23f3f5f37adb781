#include "inject/cupti/callback_switch.h"

#include <algorithm>
#include <utility>

namespace gpuinject::inject {

void CallbackSwitch::add(CUpti_SubscriberHandle subscriber, const ApiFunction& function) {
  subscriber_ = subscriber;
  functions_.push_back(&function);
  cupti_.enable_callback(0, subscriber, function.domain, function.id);
}

void CallbackSwitch::set_recording(bool on) {
  recording_ = on;
  apply();
}

void CallbackSwitch::change_graph_captures(int change) {
  int before = graph_captures_;
  while (!graph_captures_.compare_exchange_weak(before, std::max(before + change, 0))) {
  }
  if (!recording_) apply();
}

// Two threads may be here at once. The one that finishes last sees whether its work is out of date.
void CallbackSwitch::apply() {
  if (functions_.empty()) return;
  for (bool on = is_wanted();; on = !on) {
    if (on) ++times_enabled_;
    for (const ApiFunction* function : functions_)
      cupti_.enable_callback(on ? 1 : 0, subscriber_, function->domain, function->id);
    if (on == is_wanted()) return;
  }
}

bool CallbackSwitch::thread_missed_calls() const {
  thread_local int seen = 0;
  const int times = times_enabled_.load(std::memory_order_relaxed);
  return std::exchange(seen, times) != times;
}

}  // namespace gpuinject::inject
