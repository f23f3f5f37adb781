#include <fmt/core.h>

#include "analyze/base/byte_stream.h"
#include "analyze/base/error.h"
#include "analyze/cli/command_parts.h"
#include "analyze/reports/redaction/redaction.h"
#include "analyze/reports/sql/run_database.h"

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

int run_sql(const Invocation& invocation) {
  const std::string sql = invocation.arguments[0] == "-" ? read_standard_input() : invocation.arguments[0];
  try {
    const TraceFiles files = open_files(invocation.trace);
    answer_query(invocation.has("--redact") ? redacted(files) : files, sql,
                 [&](const Report& report) { print_report(report, invocation.output); });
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
          .options = {redact_option()},
          .takes_filters = false,
          .run = run_sql};
}

}  // namespace gpuinject::analyze
