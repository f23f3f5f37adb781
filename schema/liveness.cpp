#include "schema/liveness.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "schema/format.h"
#include "schema/settings.h"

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

void add_details(Database& trace, TraceOwner& owner) {
  try {
    Statement row(trace, R"(
      SELECT origin_unix_ns, writer, (SELECT value FROM raw_fact WHERE kind = 'variable' AND name = ?) FROM raw_trace)");
    if (!row.bind(std::string_view(kOutputVariable)).step()) return;
    owner.origin_unix_ns = row.integer(0);
    owner.is_merged = row.text(1).ends_with(kMergedMark);
    owner.output = row.text(2);
  } catch (const DatabaseError&) {
    // A damaged trace still belongs to its run.
  }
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
std::optional<TraceOwner> owner_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  try {
    Database database(immutable_uri(path), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    // In the middle of a write the header can count more pages than the file has. This accepts that.
    database.execute("PRAGMA writable_schema = ON");
    if (database.query_integer("PRAGMA application_id") != kApplicationId) return std::nullopt;
    Statement row(database, "SELECT run_id, host, pid, rank, ending NOT NULL FROM raw_process ORDER BY id");
    if (!row.step()) return TraceOwner{};
    TraceOwner owner{.run_id = std::string(row.text(0)),
                     .host = std::string(row.text(1)),
                     .pid = row.integer(2),
                     .rank = row.integer(3),
                     .has_ended = row.integer(4) == 1};
    add_details(database, owner);
    return owner;
  } catch (const DatabaseError&) {
    return std::nullopt;
  }
}

std::optional<std::string> run_id_of(const std::string& path) {
  const std::optional<TraceOwner> owner = owner_of(path);
  return owner ? std::optional(owner->run_id) : std::nullopt;
}

}  // namespace gpuinject::schema
