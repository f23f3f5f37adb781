#include "analyze/reports/sql/run_database.h"

#include <fmt/core.h>

#include "analyze/base/scratch_database.h"
#include "analyze/base/units.h"
#include "analyze/reports/sql/derived_tables.h"
#include "analyze/reports/sql/user_query.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

// Several files are merged first, but only the tables that the query reads.
schema::Database database_for(TraceFiles& files, const std::string& sql) {
  if (files.files.size() == 1) return files.files[0]->connect();
  schema::Database empty(":memory:", SQLITE_OPEN_READWRITE);
  schema::create_trace(empty, 0);
  create_derived_tables(empty, Lifetime::kConnection);
  std::set<std::string> tables = UserQuery(empty, sql, "").tables();
  tables.insert({"raw_loss", "raw_fact"});
  schema::Database merged = write_scratch_database(std::make_shared<ScratchFile>());
  const auto damaged =
      merge_traces(files, merged, [&](const std::string& table) { return tables.contains(table); });
  files.unreadable.insert(files.unreadable.end(), damaged.begin(), damaged.end());
  return merged;
}

std::vector<std::string> warnings_about(const TraceFiles& files, schema::Database& database,
                                        const UserQuery& query) {
  std::vector<std::string> warnings = files.unreadable;
  if (const int64_t count = database.query_integer("SELECT count(*) FROM raw_process WHERE NOT complete")) {
    warnings.push_back(fmt::format("The trace is incomplete for {}: see the views processes and notes.",
                                   counted(count, "process", "processes")));
  }
  if (database.query_integer("SELECT count(*) FROM raw_loss") > 0) {
    warnings.emplace_back("Some records are missing: see the view losses.");
  }
  if (query.tables().contains("raw_kernel") &&
      database.query_integer(
          "SELECT count(*) FROM raw_fact WHERE name = 'GPUINJECT_GRAPHS' AND value = 'sampled'") > 0)
    warnings.emplace_back(
        "Graphs were sampled: most of their kernels are not in kernels, but in estimated_kernels.");
  for (const std::string& table : query.tables()) {
    const std::string_view remedy = schema::how_to_record(table);
    if (!remedy.empty() && database.query_integer("SELECT 1 FROM " + table) != 1)
      warnings.push_back(
          fmt::format("The query reads {}, of which this trace holds no records. {}", table, remedy));
  }
  return warnings;
}

}  // namespace

void answer_query(TraceFiles files, const std::string& sql, const std::function<void(const Report&)>& show) {
  schema::Database database = database_for(files, sql);
  create_derived_tables(database, Lifetime::kConnection);
  UserQuery query(database, sql, files.path);
  fill_derived_tables(database, files,
                      [&](const std::string& table) { return query.tables().contains(table); });
  Report report{.warnings = warnings_about(files, database, query)};
  if (report.add(query.results()).rows.empty()) report.say("No rows.");
  show(report);
}

std::vector<std::string> export_database(const TraceFiles& files,
                                         const std::shared_ptr<ScratchFile>& target) {
  schema::Database exported = write_scratch_database(target);
  std::vector<std::string> left_out = merge_traces(files, exported);
  create_derived_tables(exported, Lifetime::kFile);
  fill_derived_tables(exported, files, [](const std::string&) { return true; });
  return left_out;
}

}  // namespace gpuinject::analyze
