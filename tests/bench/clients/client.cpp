#include "tests/bench/clients/client.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <vector>

#include "schema/call_names.h"

namespace gpuinject::bench {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr CUpti_CallbackId kCallbackIdLimit = 2048;

constexpr CUpti_ActivityKind kKinds[] = {
    CUPTI_ACTIVITY_KIND_DEVICE,      CUPTI_ACTIVITY_KIND_CONTEXT,
    CUPTI_ACTIVITY_KIND_STREAM,      CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,      CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,      CUPTI_ACTIVITY_KIND_MEMORY2,
    CUPTI_ACTIVITY_KIND_MEMORY_POOL, CUPTI_ACTIVITY_KIND_MARKER,
    CUPTI_ACTIVITY_KIND_MARKER_DATA, CUPTI_ACTIVITY_KIND_NAME,
    CUPTI_ACTIVITY_KIND_OVERHEAD,    CUPTI_ACTIVITY_KIND_JIT,
};

[[noreturn]] void fail(const char* what, const char* why) {
  std::fprintf(stderr, "benchmark client: %s: %s\n", what, why);
  std::_Exit(1);
}

void* open_cupti() {
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    if (void* loaded = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  const char* path = std::getenv("BENCH_CUPTI");
  void* library = dlopen(path != nullptr ? path : "libcupti.so", RTLD_NOW);
  if (library == nullptr) fail("set BENCH_CUPTI to the path of libcupti", dlerror());
  return library;
}

struct Pool {
  std::mutex mutex;
  std::vector<uint8_t*> buffers;
};

// Never destroyed: CUPTI hands buffers back during exit.
Pool& pool() {
  static auto* const pool = new Pool;
  return *pool;
}

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *size = kBufferBytes;
  *max_records = 0;
  const std::lock_guard lock(pool().mutex);
  if (pool().buffers.empty()) {
    *buffer = new uint8_t[kBufferBytes]();
    return;
  }
  *buffer = pool().buffers.back();
  pool().buffers.pop_back();
}

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  on_buffer({buffer, used});
  std::memset(buffer, 0, used);
  const std::lock_guard lock(pool().mutex);
  pool().buffers.push_back(buffer);
}

void CUPTIAPI ignore_callback(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

void enable_calls(CUpti_SubscriberHandle subscriber) {
  const char* setting = std::getenv("GPUINJECT_API");
  const bool all = setting != nullptr && std::string_view(setting) == "all";
  for_each_call([=](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    // The tracer learns of waits and events from these callbacks.
    if (schema::wait_role(name) != schema::WaitRole::kNone) {
      CUPTI_FUNCTION(cuptiEnableCallback)(1, subscriber, domain, id);
    }
    if (!all && schema::is_getter(schema::plain_call_name(name))) return;
    // CUPTI names some ids that it cannot trace, so a refusal is no error.
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      CUPTI_FUNCTION(cuptiActivityEnableRuntimeApi)(id, 1);
    } else {
      CUPTI_FUNCTION(cuptiActivityEnableDriverApi)(id, 1);
    }
  });
}

void finish() {
  CUPTI_CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  on_end();
}

void start() {
  CUpti_SubscriberHandle subscriber = nullptr;
  CUPTI_CALL(cuptiSubscribe, &subscriber, ignore_callback, nullptr);
  CUPTI_CALL(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  CUPTI_CALL(cuptiActivitySetAttribute, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  CUPTI_CALL(cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
  on_start();
  for (const CUpti_ActivityKind kind : kKinds) CUPTI_CALL(cuptiActivityEnable, kind);
  enable_calls(subscriber);
  std::atexit(finish);
}

void start_once() {
  // Not call_once: starting CUPTI can make the driver call back into this library.
  static std::atomic_flag started;
  if (!started.test_and_set()) start();
}

int forward_nvtx(const char* entry_point, void* argument) {
  start_once();
  return reinterpret_cast<CUptiResult (*)(void*)>(cupti_symbol(entry_point))(argument) == CUPTI_SUCCESS;
}

}  // namespace

void* cupti_symbol(const char* name) {
  static void* const library = open_cupti();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) fail(name, "this CUPTI does not have it");
  return symbol;
}

void require(CUptiResult result, const char* what) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "unknown error";
  CUPTI_FUNCTION(cuptiGetResultString)(result, &text);
  fail(what, text);
}

void for_each_call(const std::function<void(CUpti_CallbackDomain, CUpti_CallbackId, const char*)>& visit) {
  const auto get_name = CUPTI_FUNCTION(cuptiGetCallbackName);
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
      const char* name = nullptr;
      if (get_name(domain, id, &name) == CUPTI_SUCCESS && name != nullptr) visit(domain, id, name);
    }
  }
}

}  // namespace gpuinject::bench

#pragma GCC visibility push(default)
extern "C" {

int InitializeInjection() {
  gpuinject::bench::start_once();
  return 1;
}
int InitializeInjectionNvtx(void* table) {
  return gpuinject::bench::forward_nvtx("cuptiNvtxInitialize", table);
}
int InitializeInjectionNvtx2(void* table) {
  return gpuinject::bench::forward_nvtx("cuptiNvtxInitialize2", table);
}
int InitializeInjectionNvtxExtension(void* module) {
  return gpuinject::bench::forward_nvtx("cuptiNvtxExtensionInitialize", module);
}
}
#pragma GCC visibility pop
