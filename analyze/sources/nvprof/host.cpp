// Calls, NVTX and overheads.
#include <fmt/core.h>

#include <cstring>
#include <map>
#include <optional>

#include "analyze/sources/nvprof/profile.h"
#include "schema/call_names.h"

namespace gpuinject::analyze::nvvp {
namespace {

using schema::kUnknown;

#include "analyze/sources/nvprof/functions.inc"

std::string function_name(std::string_view prefix, std::string_view functions, int64_t id) {
  for (int64_t skipped = 1; skipped < id && !functions.empty(); ++skipped)
    functions.remove_prefix(functions.find(' ') + 1);
  if (id < 1 || functions.empty() || functions[0] == '?') return fmt::format("unknown call {}", id);
  return fmt::format("{}{}", prefix, functions.substr(0, functions.find(' ')));
}

void import_calls(Profile& profile, std::string_view kind, std::string_view prefix,
                  std::string_view functions) {
  schema::IntegersMap<3, schema::SiteId> sites;
  profile.scan(
      kind, {"threadId", "cbid", "returnValue", "processId", "start", "end", "correlationId"}, [&](Row row) {
        const std::array key{row.integer(), row.integer(), row.integer()};
        const auto [site, is_new] = sites.try_emplace(key);
        if (is_new) {
          // Before CUDA 10.1, "not ready" had another number.
          constexpr int64_t kOldNotReady = 34, kNotReady = 600;
          const std::string name = function_name(prefix, functions, key[1]);
          const bool not_ready = key[2] == kOldNotReady && schema::is_poll(name);
          site->second = profile.writer.site(profile.thread(key[0]), name, not_ready ? kNotReady : key[2]);
        }
        profile.process.record.pid = std::max<int64_t>(row.integer(), 0);
        const schema::Call call{site->second, profile.time(row), profile.time(row), row.integer()};
        profile.process.cover(call.start_ns, call.end_ns);
        profile.process.note(call);
        profile.writer.add(call);
      });
}

// What a record is about, from the columns objectKind and objectId.
struct Object {
  static constexpr int64_t kThread = 2, kContext = 4, kStream = 5;

  explicit Object(Row& row) : kind(row.integer()) {
    const std::string_view bytes = row.text();
    std::memcpy(ids.data(), bytes.data(), std::min(bytes.size(), sizeof(ids)));
  }

  int64_t tid() const { return kind == kThread ? ids[1] : 0; }

  int64_t kind;
  std::array<uint32_t, 3> ids{};  // a process and a thread, or a device, a context and a stream
};

void import_names(Profile& profile) {
  profile.scan("NAME", {"objectKind", "objectId", "name"}, [&](Row row) {
    const Object object(row);
    const std::string_view name = profile.string(row);
    schema::CatalogWriter& catalog = profile.writer.catalog();
    if (object.kind == Object::kThread) catalog.name_thread(profile.thread(object.tid()), name);
    if (object.kind == Object::kContext) catalog.name_context(profile.process.id, object.ids[1], name);
    if (object.kind == Object::kStream)
      catalog.name_stream(profile.stream(kUnknown, object.ids[1], object.ids[2]), name);
  });
}

// A range is two rows with one id, and its end can be stored before its start.
void import_markers(Profile& profile) {
  constexpr int64_t kInstant = 1, kStart = 2, kEnd = 4;
  struct Halves {
    schema::Range range;
    std::optional<schema::ThreadId> ending_thread;
  };
  std::map<int64_t, Halves> open;
  const auto store = [&](const schema::Range& range) {
    if (range.start_ns == kUnknown) return;
    profile.process.cover(range.start_ns, range.end_ns);
    profile.writer.add(range);
  };
  profile.scan(
      "MARKER", {"flags", "id", "objectKind", "objectId", "timestamp", "name", "domain"}, [&](Row row) {
        const int64_t flags = row.integer();
        const int64_t id = row.integer();
        schema::Range range{.thread = profile.thread(Object(row).tid()), .start_ns = profile.time(row)};
        range.name = profile.string(row);
        range.domain = profile.string(row);
        if ((flags & kInstant) != 0) {
          range.kind = schema::RangeKind::kMark;
          return store(range);
        }
        if ((flags & (kStart | kEnd)) == 0) return;
        Halves& halves = open[id];
        if ((flags & kStart) != 0) {
          range.end_ns = halves.range.end_ns;
          halves.range = range;
        } else {
          halves.range.end_ns = range.start_ns;
          halves.ending_thread = range.thread;
        }
        if (halves.range.start_ns == kUnknown || !halves.ending_thread) return;
        if (halves.ending_thread != halves.range.thread) halves.range.kind = schema::RangeKind::kStartEnd;
        store(halves.range);
        open.erase(id);
      });
  for (const auto& entry : open) store(entry.second.range);
}

void import_overheads(Profile& profile) {
  // CUPTI's kinds, which apart from the first are in the upper 16 bits.
  constexpr std::string_view kKinds[] = {
      "Driver Compiler",        "CUPTI Buffer Flush",    "CUPTI Instrumentation", "CUPTI Resource",
      "Runtime Module Loading", "Lazy Function Loading", "Command Buffer Full",   "Activity Buffer Request"};
  profile.scan(
      "OVERHEAD", {"overheadKind", "objectKind", "objectId", "start", "end", "correlationId"}, [&](Row row) {
        const int64_t kind = row.integer();
        const std::string_view name = kind > 0 && kind >> 16 < std::ssize(kKinds) ? kKinds[kind >> 16] : "";
        profile.writer.add(schema::Overhead{profile.thread(Object(row).tid()), profile.time(row),
                                            profile.time(row), positive_or_unknown(row.integer()),
                                            overhead_kind_named(name), name});
      });
}

}  // namespace

void import_host(Profile& profile) {
  import_calls(profile, "RUNTIME", "cuda", kRuntimeFunctions);
  import_calls(profile, "DRIVER", "cu", kDriverFunctions);
  import_markers(profile);
  import_overheads(profile);
  import_names(profile);
}

}  // namespace gpuinject::analyze::nvvp
