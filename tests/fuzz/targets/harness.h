// What the fuzz targets share. An importer may refuse its input, and must do nothing else wrong.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "analyze/base/bad_file.h"
#include "analyze/base/byte_stream.h"
#include "schema/database.h"

namespace gpuinject::fuzz {

// Gives short pieces, so that tokens often span two of them.
class MemoryStream : public analyze::ByteStream {
 public:
  MemoryStream(const uint8_t* data, size_t size, size_t piece)
      : rest_(reinterpret_cast<const char*>(data), size), piece_(piece) {}

 private:
  size_t produce(std::span<char> bytes) override {
    const size_t count = rest_.substr(0, piece_).copy(bytes.data(), bytes.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
  size_t piece_;
};

// Runs `import` on an empty database. An accepted input must give a trace with a process.
template <class Import>
int check_import(Import import) {
  schema::Database target(":memory:", SQLITE_OPEN_READWRITE);
  try {
    import(target);
  } catch (const analyze::BadFile&) {
    return 0;
  } catch (const schema::DatabaseError& error) {
    // A broken constraint is the importer's own fault; other errors come from reading the input.
    if (error.code() == SQLITE_CONSTRAINT || error.code() == SQLITE_MISUSE) throw;
    return 0;
  }
  if (target.query_integer("SELECT count(*) FROM raw_process WHERE source <> ''") < 1) std::abort();
  return 0;
}

}  // namespace gpuinject::fuzz
