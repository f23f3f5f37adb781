// NVTX's structured payloads, as far as NCCL and XLA describe their work in them.
#pragma once

#include <nvtx3/nvToolsExtPayload.h>

#include <span>
#include <string>

#include "schema/records.h"

namespace gpuinject::inject::nvtx {

using Domain = const std::string*;

struct Payload {
  int64_t message_bytes = schema::kUnknown;
  int64_t communicator = schema::kUnknown;
  int64_t ranks = schema::kUnknown;
  // Registered strings, which live for good.
  const std::string* called_hlo = nullptr;
  const std::string* sources = nullptr;
  const std::string* common_sources = nullptr;
};

// Returns the schema's id.
uint64_t register_schema(Domain domain, const nvtxPayloadSchemaAttr_t& schema);
Payload read_payloads(Domain domain, std::span<const nvtxPayloadData_t> payloads);

}  // namespace gpuinject::inject::nvtx
