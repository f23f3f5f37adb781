// Stores the same launches through the writer or a bare multi-row insert loop, and prints records a second.
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>

#include "schema/format.h"
#include "schema/writer.h"

namespace {

using namespace gpuinject::schema;

constexpr int kRowsPerStatement = 128;
constexpr int64_t kLaunchesPerCommit = kRowsPerStatement * 1024;
constexpr int64_t kNanosecondsPerLaunch = 4000;

// Real durations vary, so the writer cannot skip binding them.
int64_t jitter(int64_t launch) { return launch % 499; }

void use_writer(Database& database, int64_t launches) {
  Writer writer(database);
  CatalogWriter& catalog = writer.catalog();
  const ProcessId process = catalog.add_process({.pid = 1, .source = "gpuinject"});
  const SiteId site = writer.site(catalog.thread(process, 1), "cudaLaunchKernel", 0);
  const StreamId stream = catalog.stream(process, 0, 1, 7);
  const ConfigId config = catalog.config({.name = catalog.kernel_name("tick")});
  for (int64_t i = 1; i <= launches; ++i) {
    const int64_t time = i * kNanosecondsPerLaunch;
    writer.add(Call{site, time, time + 3000 + jitter(i), i});
    writer.add(Kernel{{stream, time + 5000, time + 6000 + jitter(i), i}, config});
    if (i % kLaunchesPerCommit == 0) writer.commit();
  }
  writer.commit();
}

std::string insert_sql(const std::string& table, const std::string& row) {
  // As in the writer, OR FAIL spares SQLite a statement journal.
  std::string sql = "INSERT OR FAIL INTO " + table + " VALUES " + row;
  for (int i = 1; i < kRowsPerStatement; ++i) sql.append(",").append(row);
  return sql;
}

void use_bare_loop(Database& database, int64_t launches) {
  Statement calls(database, insert_sql("raw_call", "(?,?,?,?)"));
  Statement kernels(database, insert_sql("raw_kernel", "(?,?,?,?,NULL,NULL,?)"));
  database.execute("BEGIN");
  for (int64_t done = 0; done < launches;) {
    int call_field = 0, kernel_field = 0;
    for (int row = 0; row < kRowsPerStatement; ++row) {
      const int64_t time = ++done * kNanosecondsPerLaunch;
      for (const int64_t value : {int64_t{1}, time, 3000 + jitter(done), done}) {
        sqlite3_bind_int64(calls.handle(), ++call_field, value);
      }
      for (const int64_t value : {int64_t{1}, time + 5000, 1000 + jitter(done), done, int64_t{1}}) {
        sqlite3_bind_int64(kernels.handle(), ++kernel_field, value);
      }
    }
    calls.step();
    kernels.step();
    if (done % kLaunchesPerCommit == 0) database.execute("COMMIT; BEGIN");
  }
  database.execute("COMMIT");
}

int measure(const std::string& mode, const std::string& path, int64_t launches) {
  Database database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  create_trace(database, 0);
  database.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  const auto start = std::chrono::steady_clock::now();
  (mode == "writer" ? use_writer : use_bare_loop)(database, launches);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const int64_t records =
      database.query_integer("SELECT (SELECT count(*) FROM raw_call) + (SELECT count(*) FROM raw_kernel)");
  std::printf("%.0f\n", static_cast<double>(records) / seconds.count());
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 4) return measure(argv[1], argv[2], std::stoll(argv[3]));
  std::fprintf(stderr, "usage: %s writer|bare NEW_FILE LAUNCHES\n", argv[0]);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
