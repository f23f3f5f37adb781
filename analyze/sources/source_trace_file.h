#pragma once

#include "analyze/sources/sqlite_source.h"
#include "analyze/sources/trace_files.h"
#include "schema/format.h"

namespace gpuinject::analyze {

// `upgrade` is run on each connection.
class SourceTraceFile : public TraceFile {
 public:
  SourceTraceFile(std::string path, SqliteSource source, schema::Upgrade upgrade, int64_t origin_unix_ns)
      : path_(std::move(path)),
        source_(std::move(source)),
        upgrade_(std::move(upgrade)),
        origin_unix_ns_(origin_unix_ns) {}

  const std::string& path() const override { return path_; }
  bool is_live() const override { return source_.live; }
  int64_t origin_unix_ns() const override { return origin_unix_ns_; }
  schema::Database connect_to_tables() const override {
    schema::Database database = source_.connect();
    database.execute(upgrade_.tables);
    return database;
  }
  schema::Database connect() const override {
    schema::Database database = connect_to_tables();
    database.execute(upgrade_.views);
    return database;
  }

 private:
  std::string path_;
  SqliteSource source_;
  schema::Upgrade upgrade_;
  int64_t origin_unix_ns_;
};

}  // namespace gpuinject::analyze
