#include "analyze/sources/load_file.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/bad_file.h"
#include "analyze/base/scratch_database.h"
#include "analyze/sources/content.h"
#include "analyze/sources/importers.h"
#include "analyze/sources/merge.h"
#include "analyze/sources/note_codes.h"
#include "analyze/sources/source_trace_file.h"
#include "analyze/sources/stored_secrets.h"
#include "schema/format.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

void check_version(schema::Database& database) {
  const int64_t version = database.query_integer("PRAGMA user_version");
  if (version > schema::kFormatVersion) {
    throw BadFile(
        fmt::format("has format {}, which is newer than format {} of this gpuanalyze. Upgrade "
                    "gpuanalyze.",
                    version, schema::kFormatVersion));
  }
}

std::optional<std::string> read_output_pattern(schema::Database& database) {
  std::optional<std::string> pattern;
  schema::Statement fact(database, "SELECT name, value FROM raw_fact WHERE kind IN ('variable', 'library')");
  while (fact.step()) {
    if (fact.text(0) == schema::kOutputVariable)
      return std::filesystem::path(fact.text(1)).lexically_normal().string();
    pattern = "";
  }
  return pattern;
}

TraceIdentity read_identity(schema::Database& database) {
  schema::Statement trace(database, "SELECT origin_unix_ns, writer FROM raw_trace");
  if (!trace.step()) throw schema::DatabaseError(SQLITE_CORRUPT, "raw_trace is empty");
  TraceIdentity identity{.origin_unix_ns = trace.integer(0), .merged = trace.text(1).ends_with(kMergedMark)};
  if (identity.origin_unix_ns < -schema::kLatestTime || identity.origin_unix_ns > 2 * schema::kLatestTime) {
    throw schema::DatabaseError(SQLITE_CORRUPT, "its origin is no time");
  }
  schema::Statement process(database, R"(
    SELECT run_id, rank, json_array(source, host, pid, rank, start_ns + ?1),
      json_array(source, pid, coalesce((SELECT min(CAST(value AS INTEGER)) FROM raw_fact
                                        WHERE process_id = id AND kind = 'clock' AND name = 'first_ts_ns'),
                                       start_ns + ?1)),
      CASE WHEN pid > 0 THEN json_array(source, host, pid, rank, command) END, start_ns + ?1, end_ns + ?1, source
    FROM raw_process ORDER BY id DESC)");
  process.bind(identity.origin_unix_ns);
  while (process.step()) {  // The first process comes last, and speaks for the file.
    identity.run_id = process.text(0);
    identity.rank = process.integer(1);
    identity.processes.push_back({std::string(process.text(2)), std::string(process.text(3)),
                                  std::string(process.text(4)), process.integer(5), process.integer(6)});
    identity.is_from_torch = process.text(7) == "torch";
  }
  identity.output_pattern = read_output_pattern(database);
  return identity;
}

SqliteSource imported(ContentKind kind, const ForeignFile& foreign) {
  const auto file = std::make_shared<ScratchFile>();
  schema::Database database = write_scratch_database(file);
  import_file(kind, foreign, database);
  return {[file] { return read_scratch_database(file); }, file->size()};
}

struct OpenedFile {
  SqliteSource source;
  bool is_ours = false;
  bool lacks_log = false;
};

OpenedFile open_source(const std::string& path, Progress& progress) {
  std::error_code not_regular;
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path, not_regular));
  // Unpacking a database is a small part of the work, so only JSON reports progress by its bytes.
  bool counts_bytes = false;
  Content content = open_content(path, [&](int64_t count) { progress.advance(counts_bytes ? count : 0); });
  if (content.kind == ContentKind::kEmpty) {
    throw BadFile(
        "is empty: its program ended before it wrote anything, or a copy failed. Trace or copy it "
        "again.");
  }
  if (content.kind == ContentKind::kOther) throw BadFile(advice_on_other_content(path, *content.bytes));
  const auto advance = [&](double share) { progress.advance(static_cast<int64_t>(share * bytes)); };
  if (content.kind == ContentKind::kJson || content.kind == ContentKind::kNsysReport) {
    counts_bytes = content.kind == ContentKind::kJson;
    return {imported(content.kind, {.path = path, .bytes = content.bytes.get(), .on_progress = advance})};
  }
  const SqliteSource source =
      content.gzipped || not_regular ? sqlite_copy(*content.bytes) : sqlite_file(path);
  // Closing any descriptor of a file drops the locks that SQLite holds on it, so this one goes first.
  content.bytes.reset();
  if (content.kind != ContentKind::kOwnTrace)
    return {imported(content.kind, {.path = path, .database = &source, .on_progress = advance})};
  progress.advance(bytes);
  return {source, true, content.uses_log && !source.has_log && !source.live};
}

// A SQLite client that opens a killed trace folds the log into it, and leaves a file that looks the same.
void note_missing_log(schema::Database& trace) {
  schema::Statement(trace, "INSERT INTO raw_note SELECT id, NULL, ?, ? FROM raw_process WHERE NOT complete")
      .run(kNoKernelsNote,
           "The trace was written with a -wal file, which holds the last records, or all of a short run, and "
           "which is not beside it. If it was copied without that file, copy both and keep their names.");
}

}  // namespace

std::string describe_failure(const std::string& path, const schema::DatabaseError& error) {
  switch (error.code()) {
    case SQLITE_FULL:
      return fmt::format("{} cannot be read: {}", path, scratch_full_message());
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return fmt::format("{} is locked by the program that writes it. Try again when that has ended.", path);
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_IOERR:
      return fmt::format(
          "{} cannot be read ({}). Check its permissions and those of its side files, or copy "
          "them all to a local disk.",
          path, error.what());
    default:
      return fmt::format(
          "{} is damaged ({}). Copy it again together with any -wal or -journal file beside it, "
          "or trace again.",
          path, error.what());
  }
}

LoadedTrace load_file(const std::string& path, Progress& progress) {
  try {
    const auto [source, is_ours, lacks_log] = open_source(path, progress);
    schema::Database database = source.connect();
    check_version(database);
    const schema::Upgrade upgrade = schema::upgrade_of(database);
    const TraceIdentity identity = read_identity(database);
    std::shared_ptr<const TraceFile> file =
        std::make_shared<SourceTraceFile>(path, source, upgrade, identity.origin_unix_ns);
    if (is_ours && holds_secrets(database)) file = edited_copy({file}, path, mask_secrets);
    if (lacks_log && database.query_integer("SELECT min(complete) FROM raw_process") == 0)
      file = edited_copy({file}, path, note_missing_log);
    return {.file = file, .identity = identity};
  } catch (const DamagedTrace& error) {
    return {.problem = error.what()};
  } catch (const BadFile& error) {
    return {.problem = path + " " + error.what()};
  } catch (const schema::DatabaseError& error) {
    return {.problem = describe_failure(path, error)};
  }
}

}  // namespace gpuinject::analyze
