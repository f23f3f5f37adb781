#include "inject/nvtx/payloads.h"

#include <atomic>
#include <cstring>
#include <vector>

namespace gpuinject::inject::nvtx {
namespace {

struct KnownField {
  std::string_view name;
  int64_t Payload::*number = nullptr;
  const std::string* Payload::*text = nullptr;
};

constexpr KnownField kKnownFields[] = {
    {"Message size [bytes]", &Payload::message_bytes},
    {"NCCL communicator ID", &Payload::communicator},
    {"No. of ranks", &Payload::ranks},
    {"No. of devices", &Payload::ranks},
    {"Called HLO", nullptr, &Payload::called_hlo},
    {"Source locations", nullptr, &Payload::sources},
    {"Common source locations", nullptr, &Payload::common_sources},
};

struct Field {
  const KnownField* known;
  size_t offset;
  size_t bytes;
};

// A list that only grows, so that reading it takes no lock.
struct Schema {
  Domain domain;
  uint64_t id;
  std::vector<Field> fields;
  const Schema* next;
};
std::atomic<const Schema*> schemas{nullptr};

// 0 for a type that this field cannot have.
size_t size_of(const KnownField& known, uint64_t type) {
  if (known.text != nullptr)
    return type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE ? sizeof(void*) : 0;
  if (type == NVTX_PAYLOAD_ENTRY_TYPE_INT || type == NVTX_PAYLOAD_ENTRY_TYPE_INT32) return sizeof(int32_t);
  return type == NVTX_PAYLOAD_ENTRY_TYPE_UINT64 || type == NVTX_PAYLOAD_ENTRY_TYPE_SIZE ? sizeof(int64_t) : 0;
}

std::vector<Field> known_fields(const nvtxPayloadSchemaAttr_t& schema) {
  std::vector<Field> fields;
  if (schema.type != NVTX_PAYLOAD_SCHEMA_TYPE_STATIC || schema.entries == nullptr ||
      (schema.fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) == 0)
    return fields;
  for (const nvtxPayloadSchemaEntry_t& entry : std::span(schema.entries, schema.numEntries)) {
    // A later entry at offset 0 leaves its place to be worked out, which neither library does.
    if (entry.name == nullptr || entry.flags != 0 || (entry.offset == 0 && &entry != schema.entries))
      continue;
    for (const KnownField& known : kKnownFields) {
      const size_t bytes = known.name == entry.name ? size_of(known, entry.type) : 0;
      if (bytes != 0) fields.push_back({&known, entry.offset, bytes});
    }
  }
  return fields;
}

}  // namespace

uint64_t register_schema(Domain domain, const nvtxPayloadSchemaAttr_t& schema) {
  static std::atomic<uint64_t> last_id{NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START};
  const bool has_id = (schema.fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) != 0;
  const uint64_t id = has_id ? schema.schemaId : ++last_id;
  if (std::vector<Field> fields = known_fields(schema); !fields.empty()) {
    auto* added = new Schema{domain, id, std::move(fields), schemas};
    while (!schemas.compare_exchange_weak(added->next, added)) {
    }
  }
  return id;
}

Payload read_payloads(Domain domain, std::span<const nvtxPayloadData_t> payloads) {
  Payload read;
  for (const nvtxPayloadData_t& data : payloads) {
    const Schema* schema = schemas;
    while (schema != nullptr && (schema->id != data.schemaId || schema->domain != domain))
      schema = schema->next;
    if (schema == nullptr || data.payload == nullptr) continue;
    for (const auto& [known, offset, bytes] : schema->fields) {
      if (offset + bytes > data.size) continue;
      void* to =
          known->text != nullptr ? static_cast<void*>(&(read.*known->text)) : &(read.*known->number = 0);
      std::memcpy(to, static_cast<const char*>(data.payload) + offset, bytes);
    }
  }
  return read;
}

}  // namespace gpuinject::inject::nvtx
