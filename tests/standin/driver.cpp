#include "tests/standin/driver.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace standin {
namespace {

constexpr Function kFunctions[] = {
#include "function_names.inc"
};
constexpr uint64_t kSecond = 1'000'000'000;
const CUgraphExec kGraph = nullptr;
constexpr uint64_t kNever = uint64_t{1} << 62;

std::atomic<Tool*> attached{nullptr};
std::atomic<bool> started{false};
std::atomic<uint32_t> next_correlation_id{1};
std::atomic<uint64_t> gpu_busy_until{0};

// CUPTI crashes when it traces a graph whole that was instantiated while it did not.
std::atomic<bool> has_unprepared_graph{false};
// A graph's launch that is not traced by nodes spoils the times of the last one that was, unless that had
// finished and a flush came between.
std::atomic<bool> has_uncollected_graph{false};
std::atomic<uint64_t> nodes_end{0};

bool traces_whole_graphs() { return tool() != nullptr && tool()->wants(CUPTI_ACTIVITY_KIND_GRAPH_TRACE); }

template <class Record>
void emit(const Record& record, InFlight in_flight = {}) {
  if (tool() != nullptr && tool()->wants(record.kind)) tool()->add_record(&record, sizeof(record), in_flight);
}

template <class Record>
void enqueue(Record record, uint32_t correlation_id, int64_t duration_ns) {
  uint64_t busy_until = gpu_busy_until;
  do {
    record.start = std::max(busy_until, now());
    record.end = duration_ns < 0 ? kNever : record.start + duration_ns;
  } while (!gpu_busy_until.compare_exchange_weak(busy_until, record.end));
  record.contextId = kContext;
  record.streamId = kLegacyStream;
  record.correlationId = correlation_id;
  emit(record, {record.end, offsetof(Record, start)});
}

CUpti_ActivityKernel10 kernel_record(const char* name) {
  CUpti_ActivityKernel10 kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .registersPerThread = 32};
  kernel.gridX = 264;
  kernel.blockX = 256;
  kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
  kernel.name = name;
  return kernel;
}

void describe_gpu() {
  if (tool() == nullptr || !tool()->wants(CUPTI_ACTIVITY_KIND_DEVICE)) return;
  CUpti_ActivityDevice5 device{.kind = CUPTI_ACTIVITY_KIND_DEVICE, .numMultiprocessors = 132};
  device.computeCapabilityMajor = 9;
  device.isCudaVisible = 1;
  const char* version = std::getenv("STANDIN_CUPTI");
  const bool client_frees_name = version == nullptr || std::strcmp(version, "12") != 0;
  device.name = client_frees_name ? strdup("Stand-in GPU") : "Stand-in GPU";
  emit(device);
}

void start_driver() {
  load_cupti();
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
  void* initialize = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (initialize != nullptr) reinterpret_cast<int (*)()>(initialize)();
  started = true;
  describe_gpu();
  const CUpti_ResourceData none{};
  if (tool() != nullptr)
    tool()->call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, &none);
}

}  // namespace

std::span<const Function> functions() { return kFunctions; }

const Function& function_named(std::string_view name) {
  for (const Function& function : kFunctions) {
    const std::string_view known = function.name;
    if (known == name || (known.starts_with(name) && known.substr(name.size()).starts_with("_v")))
      return function;
  }
  std::fprintf(stderr, "stand-in: CUDA has no function %s\n", std::string(name).c_str());
  std::abort();
}

void create_context() {
  static std::once_flag once;
  std::call_once(once, [] {
    cuInit(0);
    const CUpti_ResourceData none{};
    if (tool() != nullptr)
      tool()->call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &none);
    emit(CUpti_ActivityContext3{
        .kind = CUPTI_ACTIVITY_KIND_CONTEXT, .contextId = kContext, .nullStreamId = kLegacyStream});
  });
}

void attach(Tool* tool) { attached = tool; }
Tool* tool() { return attached; }
bool driver_has_started() { return started; }

void load_cupti() {
  const char* chosen = std::getenv("STANDIN_CUPTI");
  const std::string major = chosen != nullptr ? chosen : "13";
  Dl_info driver{};
  dladdr(reinterpret_cast<void*>(&load_cupti), &driver);
  const std::string folder(driver.dli_fname, std::strrchr(driver.dli_fname, '/'));
  if (major != "none") dlopen((folder + "/cupti" + major + "/libcupti.so." + major).c_str(), RTLD_NOW);
}

uint64_t now() {
  static const clockid_t clock = std::getenv("STANDIN_WSL") != nullptr ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

void sleep_until(uint64_t time) {
  constexpr uint64_t kLongestSpin = 100'000;

  for (uint64_t present = now(); present < time; present = now()) {
    if (time - present > kLongestSpin) std::this_thread::sleep_for(std::chrono::nanoseconds(time - present));
  }
}

const char* keep(std::string_view text) {
  static std::mutex mutex;
  static auto* texts = new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto found = texts->find(text);
  return (found != texts->end() ? found : texts->emplace(text).first)->c_str();
}

void set_next_correlation_id(uint32_t id) { next_correlation_id = id; }

void call(const Function& function, const std::function<void(uint32_t)>& body, uint32_t result,
          const char* symbol, const CallDetails& details) {
  uint32_t id = next_correlation_id++;
  if (id == 0) id = next_correlation_id++;
  uint64_t client_data = 0;
  CUpti_CallbackData data{CUPTI_API_ENTER, function.name, details.parameters, &result, symbol,
                          details.context, kContext,      &client_data,       id};
  Tool* cupti = tool();
  const bool intercepted = cupti != nullptr && cupti->intercepts(function);
  if (cupti != nullptr) cupti->call_back(function.domain, function.id, &data);
  const bool recorded = cupti != nullptr && cupti->wants(function);
  const uint64_t start = now();
  if (body) body(id);
  if (std::string_view(function.name).starts_with("cudaGraphInstantiate") && !traces_whole_graphs())
    has_unprepared_graph = true;
  if (recorded) {
    thread_local const auto tid = static_cast<uint32_t>(gettid());
    const bool is_runtime = function.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    const CUpti_ActivityAPI record{is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER,
                                   function.id,
                                   start,
                                   now(),
                                   0,
                                   tid,
                                   id,
                                   result};
    cupti->add_record(&record, sizeof(record));
  }
  // As measured: CUPTI loses the thread's later calls, repeats them, or crashes.
  if (intercepted && !cupti->intercepts(function)) {
    std::fprintf(stderr, "stand-in: the interception of %s ended while it was being called\n", function.name);
    std::abort();
  }
  data.callbackSite = CUPTI_API_EXIT;
  if (cupti != nullptr) cupti->call_back(function.domain, function.id, &data);
}

void collect_graph_times() {
  if (nodes_end <= now()) has_uncollected_graph = false;
}

void launch_graph(int kernels, int64_t duration_ns, int64_t call_ns) {
  create_context();
  static const Function& launch = function_named("cudaGraphLaunch");
  call(launch,
       [&](uint32_t id) {
         const bool is_whole = traces_whole_graphs();
         sleep_until(now() + call_ns);
         if (is_whole != traces_whole_graphs())
           broken_rule("the switch for whole graphs moved during a launch");
         if (is_whole) {
           if (has_unprepared_graph) broken_rule("a graph that was made for nodes was launched whole");
           if (has_uncollected_graph) broken_rule("a whole launch spoilt the times of a traced one");
           return enqueue(CUpti_ActivityGraphTrace2{.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .graphId = 1},
                          id, kernels * duration_ns);
         }
         const bool is_traced = tool() != nullptr && tool()->wants(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
         if (has_uncollected_graph.exchange(is_traced) && !is_traced &&
             std::getenv("STANDIN_BUSY_EDGES") == nullptr)
           broken_rule("an untraced launch spoilt the times of a traced one");
         CUpti_ActivityKernel10 kernel = kernel_record("node");
         kernel.graphId = 1;
         for (int node = 0; node < kernels; ++node) {
           kernel.graphNodeId = uint64_t{1} << 32 | node;
           enqueue(kernel, id, duration_ns);
         }
         nodes_end = gpu_busy_until.load();
       },
       0, nullptr, {.parameters = &kGraph});
}

}  // namespace standin

using namespace standin;

CUresult cuInit(unsigned) {
  static std::once_flag once;
  std::call_once(once, start_driver);
  return CUDA_SUCCESS;
}

void standinLaunchKernel(const char* name, int64_t duration_ns) {
  create_context();
  static const Function& launch = function_named("cudaLaunchKernel");
  const char* kept = keep(name);
  call(
      launch, [&](uint32_t id) { enqueue(kernel_record(kept), id, duration_ns); }, 0, kept);
}

void standinMemcpy(uint64_t bytes) {
  create_context();
  static const Function& copy = function_named("cudaMemcpy");
  call(copy, [&](uint32_t id) {
    constexpr int64_t kLatencyNs = 1000;
    constexpr int64_t kBytesPerNs = 10;
    enqueue(CUpti_ActivityMemcpy6{CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                  CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, 0,
                                  bytes},
            id, kLatencyNs + static_cast<int64_t>(bytes) / kBytesPerNs);
    sleep_until(gpu_busy_until);
  });
}

void standinDeviceSynchronize() {
  create_context();
  static const Function& synchronize = function_named("cudaDeviceSynchronize");
  call(synchronize, [](uint32_t id) {
    const uint64_t start = now();
    sleep_until(gpu_busy_until);
    emit(CUpti_ActivitySynchronization2{
        CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, start,
        now(), id, kContext, CUPTI_SYNCHRONIZATION_INVALID_VALUE, CUPTI_SYNCHRONIZATION_INVALID_VALUE});
  });
}

void standinCall(const char* name, int64_t duration_ns, uint32_t result) {
  create_context();
  call(
      function_named(name), [&](uint32_t) { sleep_until(now() + duration_ns); }, result);
}
