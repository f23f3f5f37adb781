#include "analyze/sources/sqlite_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cctype>
#include <filesystem>

#include "analyze/base/bad_file.h"
#include "analyze/base/descriptor.h"
#include "analyze/base/error.h"
#include "analyze/base/scratch_database.h"
#include "schema/liveness.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kHeaderBytes = 100;
constexpr int kPatienceMs = 3000;
// Without a log, as on a network file system, the tracer keeps its lock until it ends.
constexpr int kPatienceWithoutLogMs = 200;

struct stat status_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) status = {};
  return status;
}

// In WAL mode a connection holds a lock on the file for as long as it is open.
bool is_held_by_another_process(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  return fcntl(file.number(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// A journal that is kept between transactions begins with zeros.
bool has_hot_journal(const std::string& path) {
  const std::string journal = path + "-journal";
  return status_of(journal).st_size > 0 && !file_stream(journal)->peek(1).starts_with('\0');
}

schema::Database open_read_only(const std::string& path, std::string_view parameters) {
  std::string uri = "file:";
  for (const unsigned char byte : path) {
    uri += std::isalnum(byte) != 0 || byte == '/' ? std::string(1, byte) : fmt::format("%{:02x}", byte);
  }
  return {uri.append("?").append(parameters), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI};
}

schema::Database connect_beside_writer(const std::string& path) {
  schema::Database database = open_read_only(path, "mode=ro");
  sqlite3_busy_timeout(database.handle(),
                       status_of(path + "-wal").st_ino != 0 ? kPatienceMs : kPatienceWithoutLogMs);
  return database;
}

// In exclusive mode SQLite indexes the log in private memory and needs no -shm file; unix-none takes no lock.
schema::Database connect_with_abandoned_log(const std::string& path) {
  schema::Database database = open_read_only(path, "vfs=unix-none");
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  database.execute("PRAGMA locking_mode = EXCLUSIVE");
  return database;
}

schema::Database connect_to_file(const std::string& path, bool in_use) {
  if (in_use) return connect_beside_writer(path);
  if (status_of(path + "-wal").st_size > 0) return connect_with_abandoned_log(path);
  return open_read_only(path, "immutable=1");
}

std::shared_ptr<ScratchFile> copy_to_scratch(ByteStream& content) {
  auto copy = std::make_shared<ScratchFile>();
  std::string buffer(size_t{256} << 10, '\0');
  while (const size_t count = content.read(buffer)) {
    if (!copy->write(copy->size(), {buffer.data(), count})) {
      throw BadFile("cannot be unpacked: " + scratch_full_message());
    }
  }
  return copy;
}

// SQLite would fill up a last page that is cut with zeros, and read wrong rows from it.
int64_t bytes_in_whole_pages(int64_t bytes, std::string_view header) {
  if (header.size() < kHeaderBytes) return bytes;
  // The size is big-endian, with 1 for 65536.
  const int64_t page_bytes = static_cast<uint8_t>(header[16]) << 8 | static_cast<uint8_t>(header[17]) << 16;
  return page_bytes == 0 || bytes < page_bytes ? bytes : bytes - bytes % page_bytes;
}

SqliteSource source_of(const std::shared_ptr<ScratchFile>& file) {
  return {[file] { return read_scratch_database(file); }, file->size()};
}

// Undoing a half-written transaction means writing, so it is done on a copy.
SqliteSource rolled_back_copy(const std::string& path) {
  const auto copy = copy_to_scratch(*file_stream(path));
  write_scratch_database(copy, copy_to_scratch(*file_stream(path + "-journal")));
  return source_of(copy);
}

}  // namespace

SqliteSource sqlite_file(const std::string& path) {
  // Side files lie beside the real file, not beside a link to it.
  const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  const bool live = schema::is_live(real);
  const bool in_use = live || is_held_by_another_process(real);
  if (!in_use && has_hot_journal(real)) return rolled_back_copy(real);
  const struct stat status = status_of(real);
  const int64_t log_bytes = status_of(real + "-wal").st_size;
  if (!in_use && log_bytes == 0) {
    const auto content = file_stream(real);
    if (bytes_in_whole_pages(status.st_size, content->peek(kHeaderBytes)) != status.st_size)
      return sqlite_copy(*content);
  }
  const auto connect = [path, real, in_use, inode = status.st_ino] {
    if (status_of(real).st_ino != inode) {
      throw UserError(path + " was moved or replaced while it was being read. Run the command again.");
    }
    return connect_to_file(real, in_use);
  };
  return {connect, status.st_size + log_bytes, live, status_of(real + "-wal").st_ino != 0};
}

SqliteSource sqlite_copy(ByteStream& content) {
  const std::string header(content.peek(kHeaderBytes));
  const auto copy = copy_to_scratch(content);
  copy->truncate(bytes_in_whole_pages(copy->size(), header));
  return source_of(copy);
}

}  // namespace gpuinject::analyze
