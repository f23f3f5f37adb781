// Reads a SQLite file in any state without changing it or its side files, and without making new ones.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "analyze/base/byte_stream.h"
#include "schema/database.h"

namespace gpuinject::analyze {

struct SqliteSource {
  std::function<schema::Database()> connect;  // read-only, and safe from any thread
  int64_t bytes = 0;
  bool live = false;
  bool has_log = false;  // a -wal file is read with it
};

// Holds no descriptor between connections.
SqliteSource sqlite_file(const std::string& path);

// For content that SQLite cannot read where it is: compressed, or in a pipe.
SqliteSource sqlite_copy(ByteStream& content);

}  // namespace gpuinject::analyze
