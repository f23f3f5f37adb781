#include "schema/liveness.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "schema/format.h"

namespace gpuinject::schema {
namespace {

// Far from the bytes that SQLite locks. The lock belongs to the open file, so SQLite's own unlocking leaves
// it.
struct flock live_lock(short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = off_t{1} << 50, .l_len = 1};
}

bool changed_lately(int descriptor) {
  constexpr time_t kSeconds = 10;
  struct stat status {};
  return fstat(descriptor, &status) == 0 && time(nullptr) - status.st_mtime < kSeconds;
}

std::string immutable_uri(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char character : path) uri += fmt::format("%{:02x}", character);
  return uri + "?immutable=1";
}

}  // namespace

bool mark_live(int descriptor) {
  struct flock lock = live_lock(F_RDLCK);
  return fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
}

bool is_live(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  struct flock lock = live_lock(F_WRLCK);
  const bool live =
      fcntl(descriptor, F_OFD_GETLK, &lock) == 0 ? lock.l_type != F_UNLCK : changed_lately(descriptor);
  close(descriptor);
  return live;
}

// The tracer stores its process before the file gets its name, so the main file alone always has it.
std::optional<std::string> run_id_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  try {
    Database database(immutable_uri(path), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    // In the middle of a write the header can count more pages than the file has. This accepts that.
    database.execute("PRAGMA writable_schema = ON");
    if (database.query_integer("PRAGMA application_id") != kApplicationId) return std::nullopt;
    Statement query(database, "SELECT run_id FROM raw_process ORDER BY id LIMIT 1");
    return std::string(query.step() ? query.text(0) : "");
  } catch (const DatabaseError&) {
    return std::nullopt;
  }
}

}  // namespace gpuinject::schema
