// Which kinds of record and which calls CUPTI is asked for.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inject/cupti/library.h"
#include "inject/record_queue.h"
#include "schema/settings.h"

namespace gpuinject::inject {

struct ApiFunction {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  std::string_view name;  // without suffixes
  std::string_view full_name;
};

// Asking for names up to here, rather than trusting the headers, covers the functions of a newer CUPTI.
inline constexpr CUpti_CallbackId kBeyondLastId = 2048;
inline constexpr size_t kSlots = size_t{2} * kBeyondLastId;
inline size_t slot_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return size_t{id} * 2 + (domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 1 : 0);
}

// Every runtime and driver function that this CUPTI knows.
std::vector<ApiFunction> list_api_functions(const Cupti& cupti);

// The flusher calls this function to see whether records still come to us, so it is traced at all times.
inline constexpr std::string_view kProbeFunction = "cuDriverGetVersion";

class Coverage {
 public:
  Coverage(const Cupti& cupti, CUpti_SubscriberHandle subscriber, const schema::Settings& settings,
           RecordQueue& queue);

  const std::vector<ApiFunction>& functions() const { return functions_; }
  bool traces_getters() const { return settings_.trace_getters || !has_switch_for_each_call(); }
  // Null if kProbeFunction cannot be traced by itself.
  const ApiFunction* probe() const { return probe_; }

  // Devices, contexts, streams and names, which records of any later capture refer to. Before CUDA starts.
  void enable_descriptions();
  void set_recording(bool on);
  // CUPTI accepts this only once the driver has started.
  void enable_unified_memory();

 private:
  bool has_switch_for_each_call() const {
    return cupti_.enable_runtime_call != nullptr && cupti_.enable_driver_call != nullptr;
  }
  void set_kind(CUpti_ActivityKind kind, std::string_view what, bool on);
  CUptiResult set_call(const ApiFunction& function, bool on) const;
  bool is_switched(const ApiFunction& function) const;
  void keep_intercepting();
  void set_calls(bool on);
  void report(std::string_view what, CUptiResult result);

  const Cupti& cupti_;
  CUpti_SubscriberHandle subscriber_;
  const schema::Settings& settings_;
  RecordQueue& queue_;
  const std::vector<ApiFunction> functions_;
  const ApiFunction* probe_ = nullptr;
  bool keeps_intercepting_ = false;
};

}  // namespace gpuinject::inject
