#include "analyze/base/scratch_database.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <string_view>

namespace gpuinject::analyze {
namespace {

constexpr const char* kVfsName = "scratch";
constexpr std::string_view kDatabaseName = "scratch";
constexpr std::string_view kJournalName = "scratch-journal";

// What those two names stand for while this thread opens a connection.
struct Opening {
  std::shared_ptr<ScratchFile> database;
  std::shared_ptr<ScratchFile> journal;
};
thread_local Opening* opening = nullptr;

class OpeningScope {
 public:
  explicit OpeningScope(Opening files) : files_(std::move(files)) { opening = &files_; }
  ~OpeningScope() { opening = nullptr; }

 private:
  Opening files_;
};

std::shared_ptr<ScratchFile> file_named(std::string_view name) {
  if (opening == nullptr) return nullptr;
  if (name == kDatabaseName) return opening->database;
  return name == kJournalName ? opening->journal : nullptr;
}

struct Handle : sqlite3_file {
  std::shared_ptr<ScratchFile> file;
};

ScratchFile& file_of(sqlite3_file* handle) { return *static_cast<Handle*>(handle)->file; }

int close_file(sqlite3_file* handle) {
  static_cast<Handle*>(handle)->file.~shared_ptr();
  return SQLITE_OK;
}

int read_file(sqlite3_file* handle, void* buffer, int count, sqlite3_int64 offset) {
  const std::span bytes(static_cast<char*>(buffer), static_cast<size_t>(count));
  const std::span missing = bytes.subspan(file_of(handle).read(offset, bytes));
  std::fill(missing.begin(), missing.end(), '\0');
  return missing.empty() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int write_file(sqlite3_file* handle, const void* buffer, int count, sqlite3_int64 offset) {
  const std::span bytes(static_cast<const char*>(buffer), static_cast<size_t>(count));
  return file_of(handle).write(offset, bytes) ? SQLITE_OK : SQLITE_FULL;
}

int truncate_file(sqlite3_file* handle, sqlite3_int64 size) {
  file_of(handle).truncate(size);
  return SQLITE_OK;
}

int file_size(sqlite3_file* handle, sqlite3_int64* size) {
  *size = file_of(handle).size();
  return SQLITE_OK;
}

int is_locked(sqlite3_file* /*handle*/, int* locked) {
  *locked = 0;
  return SQLITE_OK;
}

int do_nothing(sqlite3_file* /*handle*/, int /*flags*/) { return SQLITE_OK; }

constexpr sqlite3_io_methods kMethods{
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = do_nothing,
    .xFileSize = file_size,
    .xLock = do_nothing,
    .xUnlock = do_nothing,
    .xCheckReservedLock = is_locked,
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 0; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return 0; },
};

int open_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* handle, int flags, int* granted) {
  if (name == nullptr) {  // for a sort or a temporary table
    sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
    return system->xOpen(system, name, handle, flags, granted);
  }
  handle->pMethods = nullptr;
  std::shared_ptr<ScratchFile> file = file_named(name);
  if (!file) return SQLITE_CANTOPEN;
  new (handle) Handle{{&kMethods}, std::move(file)};
  if (granted != nullptr) *granted = flags;
  return SQLITE_OK;
}

int delete_file(sqlite3_vfs* /*vfs*/, const char* name, int /*sync*/) {
  if (opening != nullptr && name == kJournalName) opening->journal.reset();
  return SQLITE_OK;
}

int file_exists(sqlite3_vfs* /*vfs*/, const char* name, int /*flags*/, int* exists) {
  *exists = file_named(name) != nullptr ? 1 : 0;
  return SQLITE_OK;
}

int full_name(sqlite3_vfs* /*vfs*/, const char* name, int size, char* full) {
  sqlite3_snprintf(size, full, "%s", name);
  return SQLITE_OK;
}

void register_vfs() {
  // The first connection configures the library, which must precede any other use of it.
  const schema::Database first(":memory:", SQLITE_OPEN_READWRITE);
  static sqlite3_vfs vfs = *sqlite3_vfs_find(nullptr);
  vfs.zName = kVfsName;
  vfs.szOsFile = std::max<int>(vfs.szOsFile, sizeof(Handle));
  vfs.xOpen = open_file;
  vfs.xDelete = delete_file;
  vfs.xAccess = file_exists;
  vfs.xFullPathname = full_name;
  sqlite3_vfs_register(&vfs, 0);
}

schema::Database open_database(std::string_view parameters, int flags) {
  static std::once_flag once;
  std::call_once(once, register_vfs);
  std::string uri = "file:";
  uri.append(kDatabaseName).append("?vfs=").append(kVfsName).append(parameters);
  return {uri, flags | SQLITE_OPEN_URI};
}

}  // namespace

schema::Database read_scratch_database(std::shared_ptr<ScratchFile> file) {
  const OpeningScope scope({std::move(file), nullptr});
  return open_database("&immutable=1", SQLITE_OPEN_READONLY);
}

schema::Database write_scratch_database(std::shared_ptr<ScratchFile> file,
                                        std::shared_ptr<ScratchFile> hot_journal) {
  const OpeningScope scope({std::move(file), std::move(hot_journal)});
  schema::Database database = open_database("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database.execute("PRAGMA schema_version; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  return database;
}

}  // namespace gpuinject::analyze
