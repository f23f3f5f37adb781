#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "schema/batch_inserter.h"
#include "schema/call_writer.h"
#include "schema/catalog_writer.h"
#include "schema/database.h"
#include "schema/origin_writer.h"
#include "schema/records.h"
#include "schema/stack_writer.h"

namespace gpuinject::schema {

// The one way into a trace, for live records and imported ones alike. It keeps a transaction open on a
// database that create_trace has just laid out; what is not committed is lost with it.
//
// Calls and GPU work with a missing or reversed time are stored, and also counted in `losses`.
// After a DatabaseError other than SQLITE_BUSY from commit(), the writer is of no further use.
class Writer {
 public:
  explicit Writer(Database& database);

  CatalogWriter& catalog() { return catalog_; }
  StackWriter& stacks() { return stacks_; }
  OriginWriter& origins() { return origins_; }
  // `name` may carry suffixes such as _v7000. This hashes the name: on a hot path, keep the id.
  SiteId site(ThreadId thread, std::string_view name, int64_t result);

  void add(const Call& call);
  void add(const Kernel& kernel);
  void add(const Memcpy& copy);
  void add(const Memset& memset);
  void add(const GraphRun& run);
  void add(const Range& range);
  void add(const Overhead& overhead);
  void add(const Loss& loss);
  template <class Record, class = decltype(Record::kTable)>
  void add(const Record& record) {
    static const size_t number = new_plain_table();
    std::apply(
        [&](const auto&... cells) { plain_table(number, Record::kTable, sizeof...(cells)).add(cells...); },
        record.row());
  }

  // Stores a range that has not ended yet, so that a killed program's trace has it.
  OpenRangeId open_range(const Range& range);
  void close_range(OpenRangeId range, int64_t end_ns);

  CaptureId open_capture(ProcessId process, int64_t start_ns);
  void close_capture(CaptureId capture, int64_t end_ns);

  // Puts all that was added into the open transaction, where SQL sees it.
  void flush();
  // After a flush. These rows are stored again if they are asked for again.
  void forget(const UnusedRows& unused);
  // Makes all that was added visible to readers and safe from a kill.
  void commit();

 private:
  struct LossTotal {
    int64_t row = 0;
    int64_t count = 0;
    int64_t stored_count = -1;
  };

  static size_t new_plain_table();
  BatchInserter& plain_table(size_t number, const char* name, size_t columns);
  int64_t checked_duration(int64_t start_ns, int64_t end_ns, ProcessId process, std::string_view what);
  template <class... Extra>
  void add_work(BatchInserter& table, std::string_view what, const GpuWork& work, Extra... extra);
  std::array<int64_t, 6> range_columns(const Range& range);
  void store_loss_totals();

  Database& database_;
  CatalogWriter catalog_;
  CallWriter calls_;
  StackWriter stacks_;
  OriginWriter origins_;
  BatchInserter kernels_, copies_, memsets_, graph_runs_, ranges_, overheads_;
  Statement insert_range_;
  std::vector<std::optional<BatchInserter>> plain_tables_;
  IntegersMap<3, SiteId> sites_;
  std::map<std::tuple<ProcessId, std::string, std::string>, LossTotal> loss_totals_;
};

}  // namespace gpuinject::schema
