// Calls with their call chains, and overheads.
#include <algorithm>
#include <set>
#include <vector>

#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {
namespace {

using schema::kUnknown;
using Stacks = std::unordered_map<int64_t, schema::StackId>;

Stacks import_call_chains(Export& source) {
  std::map<int64_t, std::vector<std::pair<int64_t, schema::FrameId>>> chains;
  source.tables.scan("CUDA_CALLCHAINS", {"id", "stackDepth", "symbol", "module", "unresolved"}, [&](Row row) {
    const int64_t chain = row.integer();
    const int64_t depth = row.integer();
    schema::Frame frame{.language = "native"};
    frame.function = source.text(row);
    frame.module = source.text(row);
    if (row.integer() > 0) frame.function.clear();  // The "symbol" is then an address in the dead process.
    if (chain != kUnknown) chains[chain].emplace_back(depth, source.writer.stacks().frame(frame));
  });
  Stacks stacks;
  for (auto& [chain, entries] : chains) {
    std::stable_sort(entries.begin(), entries.end(),
                     [](auto left, auto right) { return left.first < right.first; });
    std::vector<schema::FrameId> frames;
    for (const auto& entry : entries) frames.push_back(entry.second);
    stacks[chain] = source.writer.stacks().stack(frames);
  }
  return stacks;
}

class CallImporter {
 public:
  explicit CallImporter(Export& source) : source_(source), stacks_(import_call_chains(source)) {}

  // With --cudabacktrace a call can have a second row, which holds its call chain and is not another call.
  void import_table(const std::string& table) {
    std::set<CallKey> traced_back;
    scan(table, [&](Row row, int64_t event_class) {
      add_stack(row);
      if (event_class != kBacktraceClass) return add_call(row);
      traced_back.insert(key_of(row));
    });
    if (traced_back.empty()) return;
    scan(table, [&](Row row, int64_t event_class) {
      if (event_class != kBacktraceClass) traced_back.erase(key_of(row));
    });
    scan(table, [&](Row row, int64_t event_class) {
      if (event_class == kBacktraceClass && traced_back.contains(key_of(row))) add_call(row);
    });
  }

 private:
  static constexpr int64_t kBacktraceClass = 67;
  using CallKey = std::array<int64_t, 2>;

  template <class Visit>
  void scan(const std::string& table, Visit visit) {
    source_.tables.scan(table,
                        {"eventClass", "globalTid", "correlationId", "callchainId", "start", "end",
                         "nameId|name", "returnValue"},
                        [&](Row row) {
                          const int64_t event_class = row.integer();
                          visit(row, event_class);
                        });
  }

  static CallKey take_key(Row& row) { return {row.integer(), row.integer()}; }
  static CallKey key_of(Row row) { return take_key(row); }

  schema::SiteId site(int64_t global_tid, Row& row) {
    const auto make = [&](std::string_view name, int64_t result) {
      return source_.writer.site(source_.thread(global_tid), name.empty() ? "unknown call" : name, result);
    };
    if (row.next_is_text()) {
      const std::string_view name = row.text();
      return make(name, row.integer());
    }
    const std::array key{global_tid, row.integer(), row.integer()};
    const auto [entry, is_new] = sites_.try_emplace(key);
    if (is_new) entry->second = make(source_.string(key[1]), key[2]);
    return entry->second;
  }

  void add_call(Row row) {
    const auto [global_tid, correlation_id] = take_key(row);
    row.integer();  // the call chain
    schema::Call call{.start_ns = row.integer(), .end_ns = row.integer(), .correlation_id = correlation_id};
    call.site = site(global_tid, row);
    ImportedProcess& process = source_.process(pid_of(global_tid));
    process.cover(call.start_ns, call.end_ns);
    process.note(call);
    source_.writer.add(call);
  }

  void add_stack(Row row) {
    if (stacks_.empty()) return;
    const auto [global_tid, correlation_id] = take_key(row);
    const auto stack = stacks_.find(row.integer());
    if (stack == stacks_.end() || correlation_id == kUnknown) return;
    source_.writer.stacks().add(schema::CallStack{source_.thread(global_tid), correlation_id, stack->second});
  }

  Export& source_;
  Stacks stacks_;
  schema::IntegersMap<3, schema::SiteId> sites_;
};

}  // namespace

void import_calls(Export& source) {
  CallImporter importer(source);
  importer.import_table("CUPTI_ACTIVITY_KIND_RUNTIME");
  importer.import_table("CUPTI_ACTIVITY_KIND_DRIVER");
}

void import_overheads(Export& source) {
  for (const std::string_view table : {"CUPTI_ACTIVITY_KIND_OVERHEAD", "PROFILER_OVERHEAD"}) {
    source.tables.scan(std::string(table), {"start", "end", "correlationId", "globalTid", "nameId|name"},
                       [&](Row row) {
                         schema::Overhead overhead{.start_ns = row.integer(),
                                                   .end_ns = row.integer(),
                                                   .correlation_id = positive_or_unknown(row.integer())};
                         const int64_t global_tid = row.integer();
                         if (source.find_process(pid_of(global_tid)) == nullptr) return;
                         overhead.thread = source.thread(global_tid);
                         overhead.detail = source.text(row);
                         overhead.kind = overhead_kind_named(overhead.detail);
                         if (overhead.kind == schema::OverheadKind::kOther && table == "PROFILER_OVERHEAD") {
                           overhead.kind = schema::OverheadKind::kTracer;
                         }
                         source.writer.add(overhead);
                       });
  }
}

}  // namespace gpuinject::analyze::nsys
