#include "schema/writer.h"

#include <atomic>

#include "schema/call_names.h"
#include "schema/range_name.h"

namespace gpuinject::schema {
namespace {

// A start with no duration means "unfinished", so a record whose end precedes its start keeps neither.
int64_t stored_start(int64_t start_ns, int64_t end_ns, int64_t duration_ns) {
  return duration_ns != kUnknown || end_ns == kUnknown ? time_or_unknown(start_ns) : kUnknown;
}

}  // namespace

Writer::Writer(Database& database)
    : database_(database),
      catalog_(database),
      calls_(database),
      stacks_(database),
      origins_(database, catalog_),
      kernels_(database, "raw_kernel", 7),
      copies_(database, "raw_memcpy", 12),
      memsets_(database, "raw_memset", 9),
      graph_runs_(database, "raw_graph_run", 6),

      ranges_(database, "raw_range (label_id, start_ns, duration_ns, sequence, op_id, suffix_id)", 6),
      overheads_(database, "raw_overhead", 6),
      insert_range_(database, "INSERT INTO raw_range VALUES (?, ?, ?, ?, ?, ?, ?)") {
  database_.execute("BEGIN");
}

size_t Writer::new_plain_table() {
  static std::atomic<size_t> tables = 0;
  return tables++;
}

BatchInserter& Writer::plain_table(size_t number, const char* name, size_t columns) {
  if (number >= plain_tables_.size()) plain_tables_.resize(number + 1);
  std::optional<BatchInserter>& table = plain_tables_[number];
  return table ? *table : table.emplace(database_, name, columns);
}

SiteId Writer::site(ThreadId thread, std::string_view name, int64_t result) {
  name = plain_call_name(name);
  const StringId name_id = catalog_.string(name);
  const std::array key{static_cast<int64_t>(thread), static_cast<int64_t>(name_id), result};
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
  Statement(database_, "INSERT INTO raw_site VALUES (NULL, ?, ?, ?)").run(thread, name_id, result);
  const SiteId id{database_.last_row_id()};
  calls_.add_site(id, thread, as_cuda_name(name));
  return sites_[key] = id;
}

// The duration of a record that should have one, counting a loss where it has not.
int64_t Writer::checked_duration(int64_t start_ns, int64_t end_ns, ProcessId process, std::string_view what) {
  const int64_t duration_ns = duration(start_ns, end_ns);
  if (duration_ns != kUnknown) return duration_ns;
  const bool unfinished = is_time(start_ns) && end_ns == kUnknown;
  add(Loss{.process = process, .kind = unfinished ? "unfinished" : "no_times", .count = 1, .detail = what});
  return kUnknown;
}

void Writer::add(const Call& call) {
  int64_t duration_ns = duration(call.start_ns, call.end_ns);
  if (duration_ns != kUnknown) return calls_.add(call, duration_ns);
  checked_duration(call.start_ns, call.end_ns, catalog_.process_of(calls_.thread_of(call.site)), "calls");
  Call partial = call;
  partial.start_ns = stored_start(call.start_ns, call.end_ns, duration_ns);
  calls_.add(partial, kUnknown);
}

template <class... Extra>
void Writer::add_work(BatchInserter& table, std::string_view what, const GpuWork& work, Extra... extra) {
  const ProcessId process = catalog_.process_of(work.stream);
  if (work.unfinished) add(Loss{.process = process, .kind = "unfinished", .count = 1, .detail = what});
  const int64_t duration_ns =
      work.unfinished ? kUnknown : checked_duration(work.start_ns, work.end_ns, process, what);
  table.add(work.stream, stored_start(work.start_ns, work.end_ns, duration_ns), duration_ns,
            work.correlation_id, work.graph, work.graph_node, extra...);
}

void Writer::add(const Kernel& kernel) { add_work(kernels_, "kernels", kernel.work, kernel.config); }

void Writer::add(const Memcpy& copy) {
  add_work(copies_, "copies", copy.work, copy.bytes, copy.direction, copy.src_kind, copy.dst_kind,
           copy.src_device, copy.dst_device);
}

void Writer::add(const Memset& memset) {
  add_work(memsets_, "memsets", memset.work, memset.bytes, memset.memory_kind, memset.value);
}

void Writer::add(const GraphRun& run) { add_work(graph_runs_, "graphs", run.work); }

std::array<int64_t, 6> Writer::range_columns(const Range& range) {
  const RangeName name = split_range_name(range.name);
  const int64_t duration_ns = range.kind == RangeKind::kMark ? 0 : duration(range.start_ns, range.end_ns);
  return {catalog_.label(range, name.base),
          stored_start(range.start_ns, range.end_ns, duration_ns),
          duration_ns,
          name.sequence,
          name.op_id,
          name.suffix.empty() ? kUnknown : static_cast<int64_t>(catalog_.string(name.suffix))};
}

void Writer::add(const Range& range) {
  if (std::holds_alternative<std::monostate>(range.payload)) {
    std::apply([this](auto... values) { ranges_.add(values...); }, range_columns(range));
  } else {
    open_range(range);
  }
}

OpenRangeId Writer::open_range(const Range& range) {
  std::apply([this](auto... values) { insert_range_.bind(values..., kUnknown); }, range_columns(range));
  constexpr int kPayload = 7;
  if (const auto* integer = std::get_if<int64_t>(&range.payload)) insert_range_.bind_at(kPayload, *integer);
  if (const auto* real = std::get_if<double>(&range.payload)) insert_range_.bind_at(kPayload, *real);
  insert_range_.step();
  return OpenRangeId{database_.last_row_id()};
}

void Writer::close_range(OpenRangeId range, int64_t end_ns) {
  Statement(database_, "UPDATE raw_range SET duration_ns = max(? - start_ns, 0) WHERE rowid = ?")
      .run(time_or_unknown(end_ns), range);
}

void Writer::add(const Overhead& overhead) {
  overheads_.add(overhead.thread, time_or_unknown(overhead.start_ns),
                 duration(overhead.start_ns, overhead.end_ns), overhead.correlation_id, overhead.kind,
                 overhead.detail.empty() ? kUnknown : static_cast<int64_t>(catalog_.string(overhead.detail)));
}

void Writer::add(const Loss& loss) {
  if (loss.start_ns == kUnknown && loss.count != kUnknown) {
    loss_totals_[{loss.process, std::string(loss.kind), std::string(loss.detail)}].count += loss.count;
    return;
  }
  Statement(database_, "INSERT INTO raw_loss VALUES (?, ?, ?, ?, ?, ?)")
      .run(loss.process, ExactText{loss.kind}, loss.count, loss.detail, loss.start_ns, loss.end_ns);
}

void Writer::store_loss_totals() {
  for (auto& [key, total] : loss_totals_) {
    if (total.count == total.stored_count) continue;
    const auto& [process, kind, detail] = key;
    Statement(database_,
              "REPLACE INTO raw_loss (rowid, process_id, kind, count, detail) VALUES (?, ?, ?, ?, ?)")
        .run(total.row != 0 ? total.row : kUnknown, process, ExactText{kind}, total.count, detail);
    total.row = database_.last_row_id();
    total.stored_count = total.count;
  }
}

CaptureId Writer::open_capture(ProcessId process, int64_t start_ns) {
  Statement(database_, "INSERT INTO raw_capture VALUES (?, ?, NULL)").run(process, start_ns);
  return CaptureId{database_.last_row_id()};
}

void Writer::close_capture(CaptureId capture, int64_t end_ns) {
  Statement(database_, "UPDATE raw_capture SET end_ns = ? WHERE rowid = ?").run(end_ns, capture);
}

void Writer::flush() {
  calls_.flush();
  stacks_.flush();
  for (BatchInserter* table : {&kernels_, &copies_, &memsets_, &graph_runs_, &ranges_, &overheads_}) {
    table->flush();
  }
  for (std::optional<BatchInserter>& table : plain_tables_) {
    if (table) table->flush();
  }
  store_loss_totals();
}

void Writer::forget(const UnusedRows& unused) {
  if (unused.table == "raw_site") unused.erase_values_from(sites_);
  catalog_.forget(unused);
  calls_.forget(unused);
  stacks_.forget(unused);
  origins_.forget(unused);
}

void Writer::commit() {
  flush();
  database_.execute("COMMIT; BEGIN");
}

}  // namespace gpuinject::schema
