#include "inject/cupti/coverage.h"

#include <fmt/core.h>

#include <utility>

#include "inject/cupti/newer_records.h"
#include "inject/store/recorder.h"
#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

struct Kind {
  CUpti_ActivityKind kind;
  std::string_view what;
};

constexpr Kind kDescriptions[] = {
    {CUPTI_ACTIVITY_KIND_DEVICE, "devices"},
    {CUPTI_ACTIVITY_KIND_CONTEXT, "contexts"},
    {CUPTI_ACTIVITY_KIND_STREAM, "streams"},
    // These three come only where the user has pointed NVTX at CUPTI. MARKER must precede MARKER_DATA.
    {CUPTI_ACTIVITY_KIND_NAME, "NVTX names"},
    {CUPTI_ACTIVITY_KIND_MARKER, "NVTX ranges"},
    {CUPTI_ACTIVITY_KIND_MARKER_DATA, "NVTX payloads"},
};

constexpr Kind kActivities[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},  // KERNEL would run them one at a time
    {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, "peer copies"},
    {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
    {CUPTI_ACTIVITY_KIND_MEMORY2, "allocations"},
    {CUPTI_ACTIVITY_KIND_MEMORY_POOL, "memory pools"},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, "overheads"},
    {CUPTI_ACTIVITY_KIND_JIT, "compilations"},
};

// Only where WaitWatcher cannot work: these make every call slower.
constexpr Kind kWaits[] = {
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "waits"},
    {CUPTI_ACTIVITY_KIND_CUDA_EVENT, "events"},
};

// Many versions of CUPTI, drivers and GPUs refuse these, and then nothing that a report needs is lost.
constexpr CUpti_ActivityKind kWhereOffered[] = {CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS, kHostLaunchKind,
                                                kGraphHostNodeKind};

// CUPTI ignores the switches of all runtime calls unless one has been on since injection. CUDA 10 removed
// this function, so no program makes it.
constexpr std::string_view kNeverCalled = "cudaSetupArgument";

constexpr CUpti_ActivityUnifiedMemoryCounterKind kUnifiedMemoryCounters[] = {
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING,
};

}  // namespace

std::vector<ApiFunction> list_api_functions(const Cupti& cupti) {
  std::vector<ApiFunction> functions;
  for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < kBeyondLastId; ++id) {
      const char* name = nullptr;
      if (cupti.get_callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
      functions.push_back({domain, id, schema::plain_call_name(name), name});
    }
  }
  return functions;
}

Coverage::Coverage(const Cupti& cupti, CUpti_SubscriberHandle subscriber, const schema::Settings& settings,
                   RecordQueue& queue)
    : cupti_(cupti),
      subscriber_(subscriber),
      settings_(settings),
      queue_(queue),
      functions_(list_api_functions(cupti)) {}

void Coverage::report(std::string_view what, CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  queue_.note("kind_refused",
              fmt::format("{} are not traced, because CUPTI answered {}. Use a CUPTI that matches "
                          "the driver and the GPU; this one is {}.",
                          what, cupti_.describe(result), cupti_.path));
  queue_.post([what](Recorder& recorder) { recorder.lose_kind(what); });
}

void Coverage::set_kind(CUpti_ActivityKind kind, std::string_view what, bool on) {
  if (on) {
    report(what, cupti_.enable(kind));
  } else {
    cupti_.disable(kind);  // at worst more is recorded than was asked for
  }
}

CUptiResult Coverage::set_call(const ApiFunction& function, bool on) const {
  const auto set =
      function.domain == CUPTI_CB_DOMAIN_RUNTIME_API ? cupti_.enable_runtime_call : cupti_.enable_driver_call;
  return set(function.id, on ? 1 : 0);
}

bool Coverage::is_switched(const ApiFunction& function) const {
  const bool stays_on = function.name == kProbeFunction || function.name == kNeverCalled;
  return !stays_on && (settings_.trace_getters || !schema::is_getter(function.name));
}

// CUPTI intercepts a function while its records or its callback are on. If that ends while another
// thread is in the function, the thread gets no more records, or each several times, or the program crashes.
// So a function whose records are ever switched has its callback on for good.
void Coverage::keep_intercepting() {
  if (std::exchange(keeps_intercepting_, true)) return;
  for (const ApiFunction& function : functions_) {
    if (is_switched(function)) cupti_.enable_callback(1, subscriber_, function.domain, function.id);
  }
}

// Enabling the two kinds and then disabling the getters would leave their cost in place.
void Coverage::set_calls(bool on) {
  if (!has_switch_for_each_call()) {
    set_kind(CUPTI_ACTIVITY_KIND_RUNTIME, "runtime calls", on);
    set_kind(CUPTI_ACTIVITY_KIND_DRIVER, "driver calls", on);
    return;
  }
  if (!on || settings_.starts_dormant()) keep_intercepting();
  for (const ApiFunction& function : functions_) {
    if (!is_switched(function)) continue;
    const CUptiResult result = set_call(function, on);
    if (on && result != CUPTI_ERROR_INVALID_PARAMETER) report("some calls", result);
  }
}

void Coverage::enable_descriptions() {
  for (const Kind& kind : kDescriptions) set_kind(kind.kind, kind.what, true);
  // A poll that finds the GPU busy is already recorded as a call.
  if (!cupti_.gives_stream_ids() && cupti_.enable_all_sync_records != nullptr)
    cupti_.enable_all_sync_records(0);
  if (settings_.graphs == schema::Graphs::kWhole && cupti_.enable_device_graphs != nullptr)
    cupti_.enable_device_graphs(1);

  if (!has_switch_for_each_call()) return;
  if (settings_.program_captures()) keep_intercepting();
  for (const ApiFunction& function : functions_) {
    if (function.name == kNeverCalled) report("runtime calls", set_call(function, true));
    if (function.name == kProbeFunction && cupti_.driver_get_version != nullptr &&
        set_call(function, true) == CUPTI_SUCCESS)
      probe_ = &function;
  }
}

// Calls start first and stop last, so that all work has its launch.
void Coverage::set_recording(bool on) {
  if (on) set_calls(true);
  for (const Kind& kind : kActivities) set_kind(kind.kind, kind.what, on);
  for (const CUpti_ActivityKind kind : kWhereOffered) (on ? cupti_.enable : cupti_.disable)(kind);
  if (!cupti_.gives_stream_ids()) {
    for (const Kind& kind : kWaits) set_kind(kind.kind, kind.what, on);
  }
  if (!on) set_calls(false);
}

void Coverage::enable_unified_memory() {
  CUptiResult result = CUPTI_ERROR_API_NOT_IMPLEMENTED;
  if (cupti_.configure_unified_memory != nullptr) {
    std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
    for (const auto kind : kUnifiedMemoryCounters) {
      counters.push_back({CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1});
    }
    result = cupti_.configure_unified_memory(counters.data(), counters.size());
  }
  if (result == CUPTI_SUCCESS) result = cupti_.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  if (result == CUPTI_SUCCESS) return;
  queue_.note("unified_memory_refused",
              fmt::format("page faults and migrations are not traced, because CUPTI answered {}. This GPU or "
                          "virtual machine may not count them; unset GPUINJECT_UNIFIED_MEMORY.",
                          cupti_.describe(result)));
}

}  // namespace gpuinject::inject
