// Commands that use CUDA, and those of another tool that uses CUPTI.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

constexpr int64_t kKernelNs = 1000;

void call_often(const Arguments& arguments) {
  cuInit(0);
  if (!arguments.has("no_context")) create_context();
  const Function& function = function_named(arguments.text("name"));
  const auto result = static_cast<uint32_t>(arguments.number("result"));
  const int64_t duration_ns = arguments.number("ns");
  const std::function<void(uint32_t)> body = [&](uint32_t) { sleep_until(now() + duration_ns); };
  for (int64_t left = arguments.number("times", 1); left > 0; --left) {
    duration_ns > 0 ? call(function, body, result) : call(function, {}, result);
  }
}

void allocate(const Arguments& arguments, bool frees) {
  create_context();
  call(function_named(frees ? "cudaFree" : "cudaMalloc"), [&](uint32_t id) {
    const CUpti_ActivityMemory4 record{
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = frees ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                     : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .correlationId = id,
        .address = static_cast<uint64_t>(arguments.number("address")),
        .bytes = static_cast<uint64_t>(arguments.number("bytes", 4)),
        .timestamp = now()};
    if (tool() != nullptr && tool()->wants(record.kind)) tool()->add_record(&record, sizeof(record));
  });
}

void cause_fault(const Arguments& arguments) {
  load_cupti();
  tool()->cause_fault(arguments.text("name"), arguments.number("value"));
}

template <class Function>
Function* from_cupti(const char* name) {
  load_cupti();
  const char* major = std::getenv("STANDIN_CUPTI");
  const std::string library = std::string("libcupti.so.") + (major != nullptr ? major : "13");
  return reinterpret_cast<Function*>(dlsym(dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD), name));
}

void subscribe_as_other_tool(const Arguments& arguments) {
  const std::string name = arguments.text("name");
  CUpti_SubscriberHandle handle = nullptr;
  CUpti_SubscriberParams who{sizeof(who), name.c_str(), nullptr, 0};
  const CUptiResult result = from_cupti<decltype(cuptiSubscribe_v2)>("cuptiSubscribe_v2")(
      &handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr, &who);
  std::printf("subscribed with result %d\n", result);
}

// Like most clients, this one frees whatever buffer it is given.
void take_buffers_as_other_tool(const Arguments&) {
  from_cupti<decltype(cuptiActivityRegisterCallbacks)>("cuptiActivityRegisterCallbacks")(
      [](uint8_t** data, size_t* size, size_t*) {
        *size = size_t{1} << 16;
        *data = static_cast<uint8_t*>(std::calloc(*size, 1));
      },
      [](CUcontext, uint32_t, uint8_t* data, size_t, size_t) { std::free(data); });
  const CUpti_ActivityAPI record{
      CUPTI_ACTIVITY_KIND_RUNTIME, function_named("cudaSetDevice").id, now(), now(), 0, 1};
  tool()->add_record(&record, sizeof(record));
}

}  // namespace

Commands cuda_commands() {
  return {
      {"init", [](const Arguments&) { create_context(); }},
      {"launch",
       [](const Arguments& given) {
         standinLaunchKernel(given.text("name", "_Z4workPf").c_str(), given.number("ns", kKernelNs));
       }},
      {"graph",
       [](const Arguments& given) {
         launch_graph(given.number("kernels"), given.number("ns", kKernelNs), given.number("call_ns"));
       }},
      {"malloc", [](const Arguments& given) { allocate(given, false); }},
      {"free", [](const Arguments& given) { allocate(given, true); }},
      {"copy", [](const Arguments& given) { standinMemcpy(given.number("bytes", 4)); }},
      {"sync", [](const Arguments&) { standinDeviceSynchronize(); }},
      {"call", call_often},
      {"next_id", [](const Arguments& given) { set_next_correlation_id(given.number("id")); }},
      {"fault", cause_fault},
      {"other_tool_subscribes", subscribe_as_other_tool},
      {"other_tool_takes_buffers", take_buffers_as_other_tool},
  };
}

}  // namespace standin
