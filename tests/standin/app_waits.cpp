// Commands that wait for streams and events. A handle is a number, which for a stream is also its id.
#include <array>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

void announce_stream(CUpti_CallbackId id, int64_t stream, int64_t context) {
  create_context();
  CUpti_ResourceData resource{.context = handle<CUcontext>(context)};
  resource.resourceHandle.stream = handle<CUstream>(stream);
  if (tool() != nullptr) tool()->call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

// `first`, `second` and `third` are the function's arguments. `nested` names the driver call that it makes,
// and `destroys` a stream that is destroyed before it returns.
void call_with_handles(const Arguments& given) {
  create_context();
  const std::array parameters{given.number("first"), given.number("second"), given.number("third")};
  auto result = static_cast<uint32_t>(given.number("result"));
  const auto body = [&](uint32_t id) {
    if (given.has("destroys")) {
      announce_stream(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, given.number("destroys"), kContext);
    }
    if (!given.has("nested") || tool() == nullptr) return;
    const Function& nested = function_named(given.text("nested"));
    for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
      const CUpti_CallbackData data{site,     nested.name, &parameters,
                                    &result,  nullptr,     handle<CUcontext>(kContext),
                                    kContext, nullptr,     id};
      tool()->call_back(nested.domain, nested.id, &data);
    }
  };
  call(function_named(given.text("name")), body, result, nullptr,
       {&parameters, handle<CUcontext>(given.number("context", kContext))});
}

}  // namespace

Commands wait_commands() {
  return {
      {"call_with", call_with_handles},
      {"new_stream",
       [](const Arguments& given) {
         announce_stream(CUPTI_CBID_RESOURCE_STREAM_CREATED, given.number("id"),
                         given.number("context", kContext));
       }},
  };
}

}  // namespace standin
