#include "analyze/sources/load_file.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/bad_file.h"
#include "analyze/base/scratch_database.h"
#include "analyze/sources/content.h"
#include "analyze/sources/importers.h"
#include "analyze/sources/merge.h"
#include "analyze/sources/sqlite_source.h"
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

class SourceTraceFile : public TraceFile {
 public:
  SourceTraceFile(std::string path, SqliteSource source, std::string upgrade, int64_t origin_unix_ns)
      : path_(std::move(path)),
        source_(std::move(source)),
        upgrade_(std::move(upgrade)),
        origin_unix_ns_(origin_unix_ns) {}

  const std::string& path() const override { return path_; }
  bool is_live() const override { return source_.live; }
  int64_t origin_unix_ns() const override { return origin_unix_ns_; }
  schema::Database connect() const override {
    schema::Database database = source_.connect();
    database.execute(upgrade_);
    return database;
  }

 private:
  std::string path_;
  SqliteSource source_;
  std::string upgrade_;
  int64_t origin_unix_ns_;
};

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
  schema::Statement process(database,
                            "SELECT run_id, rank, json_array(source, host, pid, rank, start_ns + ?) FROM "
                            "raw_process ORDER BY id DESC");
  process.bind(identity.origin_unix_ns);
  while (process.step()) {  // The first process comes last, and speaks for the file.
    identity.run_id = process.text(0);
    identity.rank = process.integer(1);
    identity.processes.emplace_back(process.text(2));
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

SqliteSource open_source(const std::string& path, Progress& progress) {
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
  if (content.kind == ContentKind::kJson) {
    counts_bytes = true;
    return imported(content.kind, {.text = content.bytes.get()});
  }
  SqliteSource source = content.gzipped || not_regular ? sqlite_copy(*content.bytes) : sqlite_file(path);
  // Closing any descriptor of a file drops the locks that SQLite holds on it, so this one goes first.
  content.bytes.reset();
  if (content.kind == ContentKind::kOwnTrace) {
    progress.advance(bytes);
    return source;
  }
  const auto advance = [&](double share) { progress.advance(static_cast<int64_t>(share * bytes)); };
  return imported(content.kind, {.database = &source, .on_progress = advance});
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
    const SqliteSource source = open_source(path, progress);
    schema::Database database = source.connect();
    check_version(database);
    const std::string upgrade = schema::upgrade_script(database);
    const TraceIdentity identity = read_identity(database);
    return {.file = std::make_shared<SourceTraceFile>(path, source, upgrade, identity.origin_unix_ns),
            .identity = identity};
  } catch (const BadFile& error) {
    return {.problem = path + " " + error.what()};
  } catch (const schema::DatabaseError& error) {
    return {.problem = describe_failure(path, error)};
  }
}

}  // namespace gpuinject::analyze
