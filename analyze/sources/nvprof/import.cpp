// The .nvvp and .nvprof files of nvprof and the Visual Profiler, of any version.
#include "analyze/sources/importers.h"

#include "analyze/sources/nvprof/profile.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace nvvp {

Profile::Profile(TableScanner& tables, schema::Writer& writer)
    : writer(writer), tables_(tables), streams_(writer.catalog()) {
  process.id = writer.catalog().add_process(process.record);
  tables.scan("StringTable", {"_id_", "value"}, [this](Row row) {
    const int64_t id = row.integer();
    strings_.emplace(id, row.text());
  });
}

void Profile::scan(std::string_view kind, TableScanner::Columns columns,
                   const std::function<void(Row)>& visit) {
  tables_.scan("CUPTI_ACTIVITY_KIND_" + std::string(kind), columns, visit);
}

std::string_view Profile::string(Row& row) const {
  const auto found = strings_.find(row.integer());
  return found != strings_.end() ? found->second : std::string_view();
}

// CUPTI gives 0 for a time that it does not know.
int64_t Profile::time(Row& row) { return clock.record_time(positive_or_unknown(row.integer())); }

// Thread ids have 32 bits, which some versions store with a sign.
schema::ThreadId Profile::thread(int64_t tid) {
  return writer.catalog().thread(process.id, tid & UINT32_MAX);
}

schema::StreamId Profile::stream(int64_t device, int64_t context, int64_t stream) {
  return streams_.stream(process.id, id_or_unknown(device), id_or_unknown(context), id_or_unknown(stream));
}

}  // namespace nvvp

bool is_nvprof_profile(const ForeignFile& file) {
  TableScanner tables(*file.database, [](int64_t) {});
  return tables.has_column("StringTable", "_id_");
}

void import_nvprof(const ForeignFile& file, schema::Database& target) {
  constexpr int64_t kLongestProfileNs = 7 * 86'400'000'000'000;
  double share_of_row = 0;
  TableScanner tables(*file.database,
                      [&](int64_t rows) { file.on_progress(static_cast<double>(rows) * share_of_row); });
  schema::create_trace(target, 0);
  schema::Writer writer(target);
  nvvp::Profile profile(tables, writer);
  share_of_row = 1 / static_cast<double>(1 + tables.estimate_rows("CUPTI_ACTIVITY_KIND_RUNTIME") +
                                         tables.estimate_rows("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"));
  nvvp::import_gpus(profile);
  nvvp::import_host(profile);

  const bool is_empty = profile.process.record.start_ns == schema::kUnknown;
  if (is_empty && tables.is_damaged())
    throw schema::DatabaseError(SQLITE_CORRUPT, "none of its records can be read");
  const auto note = [&](std::string_view code, std::string_view message) {
    writer.add(schema::Note{.process = profile.process.id, .code = code, .message = message});
  };
  if (is_empty) {
    note("no_records",
         "This profile holds no records, as when nvprof does not support the GPU. Trace with `gpuanalyze "
         "run`.");
  }
  if (tables.estimate_rows("CUPTI_ACTIVITY_KIND_METRIC") + tables.estimate_rows("CUPTI_ACTIVITY_KIND_EVENT") >
      0) {
    note("source_warning",
         "nvprof collected counters, for which it runs kernels one at a time and repeats them, so these are "
         "not "
         "the times of an ordinary run. The counters are left out.");
  }
  finish_process(writer, profile.process,
                 tables.is_damaged()
                     ? "The profile is cut short or damaged, so records of any kind and time may "
                       "be missing. Copy it again."
                     : "");
  writer.commit();
  forget_stray_times(target, kLongestProfileNs);
  profile.clock.set_origin(target, 0);
  target.execute("COMMIT");
}

}  // namespace gpuinject::analyze
