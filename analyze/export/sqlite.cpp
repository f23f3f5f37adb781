#include "analyze/export/formats.h"
#include "analyze/files/merge.h"
#include "analyze/files/scratch_database.h"
#include "analyze/sql/derived_tables.h"
#include "analyze/support/error.h"

namespace gpuinject::analyze {
namespace {

void write(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  if (!invocation.filter.empty()) {
    throw UserError(
        "--to sqlite keeps every record, so it takes no filter. Filter the reports on its result.");
  }
  const auto scratch = std::make_shared<ScratchFile>();
  schema::Database exported = write_scratch_database(scratch);
  print_left_out(merge_traces(files, exported));
  create_derived_tables(exported, Lifetime::kFile);
  fill_derived_tables(exported, files, [](const std::string&) { return true; });
  output.write(*scratch);
}

}  // namespace

ExportFormat sqlite_format() {
  return {.name = "sqlite",
          .summary = "our own format, with the tables that the analyzer computes",
          .extension = ".db",
          .write = write};
}

}  // namespace gpuinject::analyze
