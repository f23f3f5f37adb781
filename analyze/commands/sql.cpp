#include <fmt/core.h>

#include "analyze/cli/command.h"
#include "analyze/files/byte_stream.h"
#include "analyze/files/merge.h"
#include "analyze/files/scratch_database.h"
#include "analyze/output/units.h"
#include "analyze/sql/derived_tables.h"
#include "analyze/sql/user_query.h"
#include "analyze/support/error.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

std::string read_standard_input() {
  const auto input = as_utf8(file_stream("/dev/stdin"));
  std::string text;
  std::array<char, 4096> piece{};
  for (size_t count = input->read(piece); count > 0; count = input->read(piece))
    text.append(piece.data(), count);
  return text;
}

// Several files are merged first, but only the tables that the query reads.
schema::Database database_for(TraceFiles& files, const std::string& sql) {
  if (files.files.size() == 1) return files.files[0]->connect();
  schema::Database empty(":memory:", SQLITE_OPEN_READWRITE);
  schema::create_trace(empty, 0);
  create_derived_tables(empty, Lifetime::kConnection);
  std::set<std::string> tables = UserQuery(empty, sql, "").tables();
  tables.insert("raw_loss");
  schema::Database merged = write_scratch_database(std::make_shared<ScratchFile>());
  const auto damaged =
      merge_traces(files, merged, [&](const std::string& table) { return tables.contains(table); });
  files.unreadable.insert(files.unreadable.end(), damaged.begin(), damaged.end());
  return merged;
}

std::vector<std::string> warnings_about(const TraceFiles& files, schema::Database& database) {
  std::vector<std::string> warnings = files.unreadable;
  if (const int64_t count = database.query_integer("SELECT count(*) FROM raw_process WHERE NOT complete")) {
    warnings.push_back(fmt::format("The trace is incomplete for {}: see the views processes and notes.",
                                   counted(count, "process", "processes")));
  }
  if (database.query_integer("SELECT count(*) FROM raw_loss") > 0) {
    warnings.emplace_back("Some records are missing: see the view losses.");
  }
  return warnings;
}

void answer(const Invocation& invocation) {
  const std::string sql = invocation.arguments[0] == "-" ? read_standard_input() : invocation.arguments[0];
  TraceFiles files = open_trace_files(invocation.trace);
  for (const std::string& notice : files.notices) print_message(notice);
  schema::Database database = database_for(files, sql);
  create_derived_tables(database, Lifetime::kConnection);
  UserQuery query(database, sql, invocation.trace);
  fill_derived_tables(database, files,
                      [&](const std::string& table) { return query.tables().contains(table); });

  Report report{.warnings = warnings_about(files, database)};
  if (report.add(query.results()).rows.empty()) report.say("No rows.");
  print_report(report, invocation.output);
}

int run(const Invocation& invocation) {
  try {
    answer(invocation);
  } catch (const schema::DatabaseError& error) {
    throw UserError(describe_failure(invocation.trace, error));
  }
  return kExitDone;
}

}  // namespace

Command sql_command() {
  return {.name = "sql",
          .group = Group::kTables,
          .summary = "Run a read-only SQL query over all processes of a run",
          .description =
              "QUERY is one SQLite statement, or - to read it from standard input. 'gpuanalyze schema' "
              "lists the views. CSV and JSON are written as the rows arrive, so results can be of any size.",
          .examples = {"gpuanalyze trace.db sql 'SELECT name, count(*) FROM kernels GROUP BY name'",
                       "gpuanalyze trace.db sql 'SELECT * FROM memcpys' --format csv"},
          .arguments = {"QUERY"},
          .takes_filters = false,
          .run = run};
}

}  // namespace gpuinject::analyze
