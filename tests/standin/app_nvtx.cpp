// Commands that call the real NVTX headers.
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <unistd.h>

#include <atomic>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

std::atomic<nvtxRangeId_t> last_started{0};

nvtxDomainHandle_t domain_of(const Arguments& arguments) {
  return arguments.has("domain") ? nvtxDomainCreateA(arguments.text("domain").c_str()) : nullptr;
}

nvtxEventAttributes_t attributes_of(const Arguments& arguments) {
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION, .size = sizeof(attributes)};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered =
      nvtxDomainRegisterStringA(domain_of(arguments), arguments.text("name").c_str());
  attributes.category = arguments.number("category");
  attributes.colorType = arguments.has("color") ? NVTX_COLOR_ARGB : NVTX_COLOR_UNKNOWN;
  attributes.color = arguments.number("color");
  attributes.payloadType = arguments.has("payload") ? NVTX_PAYLOAD_TYPE_INT64 : NVTX_PAYLOAD_UNKNOWN;
  attributes.payload.llValue = arguments.number("payload");
  return attributes;
}

void push(const Arguments& arguments) {
  if (arguments.values.size() == 1 && arguments.has("name")) {
    nvtxRangePushA(arguments.text("name").c_str());
  } else {
    const nvtxEventAttributes_t attributes = attributes_of(arguments);
    nvtxDomainRangePushEx(domain_of(arguments), &attributes);
  }
}

// Such as "request 123": no two have the same name.
void push_numbered(const Arguments& arguments) {
  static std::atomic<int64_t> number{0};
  nvtxRangePushA((arguments.text("name") + " " + std::to_string(++number)).c_str());
}

void pop(const Arguments& arguments) {
  arguments.has("domain") ? nvtxDomainRangePop(domain_of(arguments)) : nvtxRangePop();
}

void mark(const Arguments& arguments) {
  const nvtxEventAttributes_t attributes = attributes_of(arguments);
  nvtxMarkEx(&attributes);
}

void give_names(const Arguments& arguments) {
  nvtxNameOsThreadA(gettid(), arguments.text("thread").c_str());
  nvtxNameCuContextA(reinterpret_cast<CUcontext>(uintptr_t{kContext}), arguments.text("context").c_str());
  nvtxNameCuStreamA(reinterpret_cast<CUstream>(uintptr_t{kLegacyStream}), arguments.text("stream").c_str());
}

}  // namespace

Commands nvtx_commands() {
  return {
      {"push", push},
      {"push_numbered", push_numbered},
      {"push_payload", [](const Arguments& given) { nvtxRangePushPayload(domain_of(given), nullptr, 0); }},
      {"pop_payload", [](const Arguments& given) { nvtxRangePopPayload(domain_of(given), nullptr, 0); }},
      {"pop", pop},
      {"mark", mark},
      {"wide_mark", [](const Arguments&) { nvtxMarkW(L"a\u00e9\u20ac\U0001f600"); }},
      {"start", [](const Arguments& given) { last_started = nvtxRangeStartA(given.text("name").c_str()); }},
      {"stop", [](const Arguments&) { nvtxRangeEnd(last_started); }},
      {"name", give_names},
  };
}

}  // namespace standin
