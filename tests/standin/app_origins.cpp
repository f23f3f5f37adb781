// Commands that capture graphs as CUDA was measured to, and that annotate a collective as NCCL does.
#include <nvtx3/nvToolsExtPayload.h>

#include <array>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

// A node's handle points to its id.
void tell_of_node(CUpti_CallbackId what, uint64_t* node, uint64_t* original = nullptr) {
  CUpti_GraphData graph{};
  graph.node = reinterpret_cast<CUgraphNode>(node);
  graph.originalNode = reinterpret_cast<CUgraphNode>(original);
  const CUpti_ResourceData resource{.resourceDescriptor = &graph};
  if (tool() != nullptr) tool()->call_back(CUPTI_CB_DOMAIN_RESOURCE, what, &resource);
}

void capture(uint64_t* node) {
  create_context();
  call(function_named("cudaStreamBeginCapture"));
  call(function_named("cudaLaunchKernel"),
       [&](uint32_t) { tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node); });
  call(function_named("cudaStreamEndCapture"));
}

uint64_t launched_node = 0;

// Captures and instantiates a graph of one node. The first is the one that `graph` launches.
void capture_graph(const Arguments& arguments) {
  static uint64_t graphs = 0;
  uint64_t captured = 0;
  uint64_t later_node = 0;
  uint64_t* executable = ++graphs == 1 ? &launched_node : &later_node;
  capture(&captured);
  call(function_named("cudaGraphInstantiate"), [&](uint32_t) {
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, executable);
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, executable, &captured);
    // The nodes of a child graph get their ids only after they are cloned.
    *executable = graphs << 32;
    // The driver makes a new stream for each executable graph.
    constexpr uint32_t kFirstInnerStream = 1000;
    const CUpti_ActivityStream stream{.kind = CUPTI_ACTIVITY_KIND_STREAM,
                                      .contextId = kContext,
                                      .streamId = kFirstInnerStream + static_cast<uint32_t>(graphs),
                                      .flag = CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING};
    if (tool() != nullptr && tool()->wants(stream.kind)) tool()->add_record(&stream, sizeof(stream));
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, nullptr);
  });
  tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &captured);
  if (arguments.has("destroy")) tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, executable);
}

// Here the "original" is the executable's node.
void update_graph(const Arguments&) {
  uint64_t captured = 0;
  capture(&captured);
  call(function_named("cudaGraphExecUpdate"),
       [&](uint32_t) { tell_of_node(CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED, &captured, &launched_node); });
  tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &captured);
}

void push_nccl(nvtxDomainHandle_t domain, const char* name, const char* field, uint64_t value) {
  const std::array<nvtxPayloadSchemaEntry_t, 2> entries{
      {{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
       {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, field, nullptr, 0, sizeof(uint64_t)}}};
  const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                       .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                       .entries = entries.data(),
                                       .numEntries = entries.size()};
  const std::array<uint64_t, 2> values{42, value};
  const nvtxPayloadData_t data{nvtxPayloadSchemaRegister(domain, &schema), sizeof(values), values.data()};
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION, .size = sizeof(attributes)};
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.reserved0 = 1;
  attributes.payload.ullValue = reinterpret_cast<uintptr_t>(&data);
  nvtxDomainRangePushEx(domain, &attributes);
}

// In a group, the one kernel is launched after the ranges that hold the sizes have ended.
void all_reduce(const Arguments& arguments) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const auto range = [&](const char* name, const char* field = "", uint64_t value = 0) {
    push_nccl(domain, name, field, value);
    if (std::string_view(name) == "ncclGroupEnd")
      standinLaunchKernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 1000);
    nvtxDomainRangePop(domain);
  };
  range("ncclGroupStart");
  for (int64_t left = arguments.number("tensors"); left > 0; --left)
    range("ncclAllReduce", "Message size [bytes]", arguments.number("bytes"));
  range("ncclGroupEnd");
}

}  // namespace

Commands origin_commands() {
  return {{"capture_graph", capture_graph}, {"update_graph", update_graph}, {"all_reduce", all_reduce}};
}

}  // namespace standin
