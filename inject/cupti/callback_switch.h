// The callbacks that a dormant tracer does without. They are on while it records, and while the program
// captures a graph.
#pragma once

#include <atomic>
#include <vector>

#include "inject/cupti/coverage.h"

namespace gpuinject::inject {

// Safe from any thread, and inside a callback: it holds no lock across a call to CUPTI.
class CallbackSwitch {
 public:
  explicit CallbackSwitch(const Cupti& cupti) : cupti_(cupti) {}

  // Before any other use. The callback is left off.
  void add(CUpti_SubscriberHandle subscriber, const ApiFunction& function);
  void set_recording(bool on);
  void change_graph_captures(int change);
  // True once on each thread after the callbacks have been off.
  bool thread_missed_calls() const;

 private:
  bool is_wanted() const { return recording_ || graph_captures_ > 0; }
  void apply();

  const Cupti& cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<const ApiFunction*> functions_;
  std::atomic<bool> recording_ = false;
  std::atomic<int> graph_captures_ = 0;
  std::atomic<int> times_enabled_ = 0;
};

}  // namespace gpuinject::inject
