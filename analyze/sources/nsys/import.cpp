// Nsight Systems' SQLite exports, of any version.
#include "analyze/sources/importers.h"

#include <algorithm>

#include "analyze/base/bad_file.h"
#include "analyze/sources/nsys/export.h"
#include "analyze/sources/other_formats.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

constexpr const char* kLargeTables[] = {"CUPTI_ACTIVITY_KIND_RUNTIME",         "CUPTI_ACTIVITY_KIND_KERNEL",
                                        "CUPTI_ACTIVITY_KIND_MEMCPY",          "CUPTI_ACTIVITY_KIND_MEMSET",
                                        "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "NVTX_EVENTS"};

void check_is_export(TableScanner& tables) {
  const auto present = [&](const char* table) { return tables.has_table(table); };
  if (present("StringIds") || std::any_of(std::begin(kLargeTables), std::end(kLargeTables), present)) return;
  if (tables.is_damaged()) throw schema::DatabaseError(SQLITE_CORRUPT, "its list of tables cannot be read");
  for (const std::string& table : tables.table_names()) {
    if (const std::string_view advice = database_format_with(table); !advice.empty())
      throw BadFile(std::string(advice));
  }
  throw BadFile(
      "is a SQLite database, but not a trace. Give a gpuinject trace, a Nsight Systems export or a profile "
      "of nvprof.");
}

int64_t session_start(TableScanner& tables) {
  int64_t origin = 0;
  tables.scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
              [&](Row row) { origin = std::clamp<int64_t>(row.integer(), 0, schema::kLatestTime); });
  return origin;
}

void explain_missing_records(nsys::Export& source) {
  if (source.tables.is_damaged() || !source.processes().empty()) return;
  source.writer.add(schema::Note{
      .process = source.process(schema::kUnknown).id,
      .code = "no_records",
      .message = "This export holds no CUDA or NVTX records. Profile with `nsys profile -t cuda,nvtx`."});
}

}  // namespace

void import_nsys(const ForeignFile& file, schema::Database& target) {
  double share_of_row = 0;
  TableScanner tables(*file.database,
                      [&](int64_t rows) { file.on_progress(static_cast<double>(rows) * share_of_row); });
  check_is_export(tables);
  schema::create_trace(target, session_start(tables));
  schema::Writer writer(target);
  nsys::Export nsys_export(tables, writer);

  int64_t rows = 1;
  for (const char* table : kLargeTables) rows += tables.estimate_rows(table);
  share_of_row = 1 / static_cast<double>(rows);
  for (const auto step : {nsys::import_calls, nsys::import_gpu_work, nsys::import_synchronization,
                          nsys::import_memory, nsys::import_nvtx}) {
    step(nsys_export);
  }
  share_of_row = 0;
  explain_missing_records(nsys_export);
  if (nsys_export.processes().empty()) {
    throw schema::DatabaseError(SQLITE_CORRUPT, "none of its records can be read");
  }
  for (const auto step : {nsys::import_overheads, nsys::describe_gpus, nsys::describe_processes})
    step(nsys_export);

  const std::string_view damage =
      tables.is_damaged()
          ? "The export is cut short or damaged, so records of any kind and time may be missing. "
            "Copy or export it again."
          : "";
  for (auto& entry : nsys_export.processes()) finish_process(writer, entry.second, damage);
  writer.commit();
  target.execute("COMMIT");
}

}  // namespace gpuinject::analyze
