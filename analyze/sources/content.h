// Tells files apart by what they hold.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "analyze/base/byte_stream.h"

namespace gpuinject::analyze {

enum class ContentKind : uint8_t { kOwnTrace, kOtherSqlite, kNsysReport, kJson, kEmpty, kOther };

struct Content {
  ContentKind kind{};
  bool gzipped = false;
  bool uses_log = false;              // a database whose latest records SQLite keeps in a -wal file
  std::unique_ptr<ByteStream> bytes;  // unpacked, and in UTF-8 if it is text
};

// Reads only the first bytes. Throws BadFile.
Content open_content(const std::string& path, std::function<void(int64_t)> on_read = {});

// What a file of kind kOther is and what to do with it, as the message of a BadFile.
std::string advice_on_other_content(const std::string& path, ByteStream& bytes);

}  // namespace gpuinject::analyze
