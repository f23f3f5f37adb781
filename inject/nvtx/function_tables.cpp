// NVTX offers each call for narrow text, wide text and attributes, with and without a domain.
#include "inject/nvtx/function_tables.h"

#include <utf8cpp/utf8.h>

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>

#include "inject/nvtx/annotations.h"
#include "inject/support/guest.h"

namespace gpuinject::inject {
namespace {

using Attributes = const nvtxEventAttributes_t*;
using Payloads = std::span<const nvtxPayloadData_t>;
using nvtx::Domain;

std::string to_utf8(const wchar_t* wide) {
  std::string text;
  for (; wide != nullptr && *wide != 0; ++wide)
    utf8::unchecked::append(static_cast<uint32_t>(*wide), std::back_inserter(text));
  return text;
}

decltype(schema::Range::payload) payload_of(const nvtxEventAttributes_t& attributes) {
  // clang-format off
  switch (attributes.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
    case NVTX_PAYLOAD_TYPE_INT64:          return attributes.payload.llValue;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32: return int64_t{attributes.payload.uiValue};
    case NVTX_PAYLOAD_TYPE_INT32:          return int64_t{attributes.payload.iValue};
    case NVTX_PAYLOAD_TYPE_DOUBLE:         return attributes.payload.dValue;
    case NVTX_PAYLOAD_TYPE_FLOAT:          return double{attributes.payload.fValue};
    default:                               return {};
  }
  // clang-format on
}

// The name and the details in any of their forms.
class Message {
 public:
  explicit Message(const char* text) { set(text); }
  explicit Message(const wchar_t* text) { set(text); }
  explicit Message(Attributes attributes) {
    if (attributes == nullptr || attributes->size < sizeof(*attributes)) return;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) set(attributes->message.ascii);
    if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE) set(attributes->message.unicode);
    if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
        attributes->message.registered != nullptr) {
      name_ = *reinterpret_cast<const std::string*>(attributes->message.registered);
    }
    if (attributes->category != 0) details_.category = attributes->category;
    if (attributes->colorType == NVTX_COLOR_ARGB) details_.color = attributes->color;
    details_.payload = payload_of(*attributes);
    has_details_ = attributes->category != 0 || attributes->colorType != 0 || details_.payload.index() != 0;
    if (attributes->payloadType == NVTX_PAYLOAD_TYPE_EXT && attributes->reserved0 > 0) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      payloads_ = {reinterpret_cast<const nvtxPayloadData_t*>(attributes->payload.ullValue),
                   static_cast<size_t>(attributes->reserved0)};
    }
  }
  // A payload can be a plain name.
  explicit Message(Payloads payloads) : name_("(unnamed)"), payloads_(payloads) {
    for (const nvtxPayloadData_t& data : payloads) {
      if (data.schemaId == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING && data.size == SIZE_MAX)
        set(static_cast<const char*>(data.payload));
    }
  }
  Message(const Message&) = delete;

  std::string_view name() const { return name_; }
  const NvtxEvent::Details* details() const { return has_details_ ? &details_ : nullptr; }
  Payloads payloads() const { return payloads_; }

 private:
  void set(const char* text) { name_ = text != nullptr ? text : ""; }
  void set(const wchar_t* text) { name_ = converted_ = to_utf8(text); }

  std::string converted_;
  std::string_view name_;
  Payloads payloads_;
  NvtxEvent::Details details_;
  bool has_details_ = false;
};

template <class Text>
void mark_in(Domain domain, Text text) {
  guarded([&] {
    const Message message(text);
    nvtx::mark(domain, message.name(), message.details());
  });
}

// Pushes and pops answer as they do with no tool, so that the program sees no difference.
template <class Text>
int push_in(Domain domain, Text text) {
  guarded([&] {
    const Message message(text);
    const nvtx::Payload payload = nvtx::read_payloads(domain, message.payloads());
    nvtx::push(domain, message.name(), message.details(), payload);
  });
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop_with(Domain domain, Payloads payloads) {
  guarded([&] { nvtx::pop(domain, nvtx::read_payloads(domain, payloads)); });
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop_in(Domain domain) { return pop_with(domain, {}); }

template <class Text>
nvtxRangeId_t start_in(Domain domain, Text text) {
  nvtxRangeId_t id = 0;
  guarded([&] {
    const Message message(text);
    id = nvtx::start(domain, message.name(), message.details());
  });
  return id;
}

void end_in(Domain, nvtxRangeId_t id) {
  guarded([&] { nvtx::end(id); });
}

// The handle of a domain or of a registered string is the address of its text.
template <class Text>
const std::string* register_in(Domain, Text text) {
  const std::string* handle = nullptr;
  guarded([&] { handle = nvtx::intern(Message(text).name()); });
  return handle;
}

template <auto kFunction, class... Arguments>
auto in_default_domain(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

template <auto kFunction, class Object, class Text>
void give_name(Object object, Text text) {
  guarded([&] { kFunction(object, Message(text).name()); });
}

uint64_t add_schema(Domain domain, const nvtxPayloadSchemaAttr_t* schema) {
  uint64_t id = 0;
  if (schema != nullptr) guarded([&] { id = nvtx::register_schema(domain, *schema); });
  return id;
}

template <auto kFunction>
auto with_payloads(Domain domain, const nvtxPayloadData_t* payloads, size_t count) {
  return kFunction(domain, Payloads(payloads, payloads != nullptr ? count : 0));
}

struct Entry {
  template <class Result, class... Arguments>
  Entry(unsigned entry_id, Result (*typed)(Arguments...))
      : id(entry_id), function(reinterpret_cast<NvtxFunctionPointer>(typed)) {}
  unsigned id;
  NvtxFunctionPointer function;
};

void fill(const NvtxExportTableCallbacks& tables, NvtxCallbackModule module,
          std::initializer_list<Entry> entries) {
  NvtxFunctionTable table = nullptr;
  unsigned last_id = 0;
  if (tables.GetModuleFunctionTable(module, &table, &last_id) == 0 || table == nullptr) return;
  for (const Entry& entry : entries) {
    if (entry.id <= last_id && table[entry.id] != nullptr) *table[entry.id] = entry.function;
  }
}

}  // namespace

bool fill_nvtx_tables(NvtxGetExportTableFunc_t get_export_table) {
  using Narrow = const char*;
  using Wide = const wchar_t*;
  const auto* tables = static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (tables == nullptr || tables->struct_size < sizeof(*tables)) return false;
  fill(*tables, NVTX_CB_MODULE_CORE,
       {{NVTX_CBID_CORE_MarkEx, &in_default_domain<mark_in<Attributes>, Attributes>},
        {NVTX_CBID_CORE_MarkA, &in_default_domain<mark_in<Narrow>, Narrow>},
        {NVTX_CBID_CORE_MarkW, &in_default_domain<mark_in<Wide>, Wide>},
        {NVTX_CBID_CORE_RangeStartEx, &in_default_domain<start_in<Attributes>, Attributes>},
        {NVTX_CBID_CORE_RangeStartA, &in_default_domain<start_in<Narrow>, Narrow>},
        {NVTX_CBID_CORE_RangeStartW, &in_default_domain<start_in<Wide>, Wide>},
        {NVTX_CBID_CORE_RangeEnd, &in_default_domain<end_in, nvtxRangeId_t>},
        {NVTX_CBID_CORE_RangePushEx, &in_default_domain<push_in<Attributes>, Attributes>},
        {NVTX_CBID_CORE_RangePushA, &in_default_domain<push_in<Narrow>, Narrow>},
        {NVTX_CBID_CORE_RangePushW, &in_default_domain<push_in<Wide>, Wide>},
        {NVTX_CBID_CORE_RangePop, +[] { return pop_in(nullptr); }},
        {NVTX_CBID_CORE_NameOsThreadA, &give_name<nvtx::name_thread, uint32_t, Narrow>},
        {NVTX_CBID_CORE_NameOsThreadW, &give_name<nvtx::name_thread, uint32_t, Wide>}});
  fill(*tables, NVTX_CB_MODULE_CORE2,
       {{NVTX_CBID_CORE2_DomainMarkEx, &mark_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeEnd, &end_in},
        {NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangePop, &pop_in},
        {NVTX_CBID_CORE2_DomainRegisterStringA, &register_in<Narrow>},
        {NVTX_CBID_CORE2_DomainRegisterStringW, &register_in<Wide>},
        {NVTX_CBID_CORE2_DomainCreateA, &in_default_domain<register_in<Narrow>, Narrow>},
        {NVTX_CBID_CORE2_DomainCreateW, &in_default_domain<register_in<Wide>, Wide>}});
  fill(*tables, NVTX_CB_MODULE_CUDA,
       {{NVTX_CBID_CUDA_NameCuContextA, &give_name<nvtx::name_context, CUcontext, Narrow>},
        {NVTX_CBID_CUDA_NameCuContextW, &give_name<nvtx::name_context, CUcontext, Wide>},
        {NVTX_CBID_CUDA_NameCuStreamA, &give_name<nvtx::name_stream, CUstream, Narrow>},
        {NVTX_CBID_CUDA_NameCuStreamW, &give_name<nvtx::name_stream, CUstream, Wide>}});
  fill(*tables, NVTX_CB_MODULE_CUDART,
       {{NVTX_CBID_CUDART_NameCudaStreamA, &give_name<nvtx::name_stream, CUstream, Narrow>},
        {NVTX_CBID_CUDART_NameCudaStreamW, &give_name<nvtx::name_stream, CUstream, Wide>}});
  return true;
}

// NCCL opens its ranges in the usual way, and closes them through this extension.
bool fill_nvtx_extension(const nvtxExtModuleInfo_t& module) {
  if (module.moduleId != NVTX_EXT_PAYLOAD_MODULEID || module.segmentsCount == 0) return false;
  const Entry entries[] = {
      {NVTX3EXT_CBID_nvtxPayloadSchemaRegister, &add_schema},
      {NVTX3EXT_CBID_nvtxMarkPayload, &with_payloads<mark_in<Payloads>>},
      {NVTX3EXT_CBID_nvtxRangePushPayload, &with_payloads<push_in<Payloads>>},
      {NVTX3EXT_CBID_nvtxRangeStartPayload, &with_payloads<start_in<Payloads>>},
      {NVTX3EXT_CBID_nvtxRangePopPayload, &with_payloads<pop_with>},
      {NVTX3EXT_CBID_nvtxRangeEndPayload,
       +[](Domain domain, nvtxRangeId_t id, const nvtxPayloadData_t*, size_t) { end_in(domain, id); }}};
  for (const Entry& entry : entries) {
    if (entry.id < module.segments->slotCount)
      module.segments->functionSlots[entry.id] = reinterpret_cast<intptr_t>(entry.function);
  }
  return true;
}

}  // namespace gpuinject::inject
