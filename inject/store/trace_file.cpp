#include "inject/store/trace_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "inject/store/process_facts.h"
#include "inject/store/run_files.h"
#include "schema/catalog_writer.h"
#include "schema/format.h"
#include "schema/liveness.h"

namespace gpuinject::inject {
namespace {

namespace fs = std::filesystem;

// A process has one trace. The descriptor is here so that a fork handler can reach it.
std::atomic<int> live_mark{-1};

[[noreturn]] void fail_with_errno() { throw std::system_error(errno, std::generic_category()); }

// No other process knows a draft, so it needs no locks.
class Draft {
 public:
  explicit Draft(const fs::path& wanted)
      : path_(wanted.parent_path() / fmt::format(".gpuinject.{}", schema::new_run_name())) {
    const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) fail_with_errno();
    close(descriptor);
  }
  Draft(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  const fs::path& path() const { return path_; }
  schema::Database connect() const {
    schema::Database database(path_, SQLITE_OPEN_READWRITE, "unix-none");
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    return database;
  }

 private:
  fs::path path_;
};

// A program that runs with a closed standard stream would take a low number for that stream.
int open_above_standard_streams(const fs::path& path, int flags) {
  const int opened = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  const int moved = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  return moved;
}

void add_to_manifest(const std::string& manifest, const std::string& run_id, const fs::path& path) {
  const int descriptor = manifest.empty() ? -1 : open(manifest.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) return;  // `gpuanalyze run` is on another machine, or has gone
  const std::string entry = run_id + '\0' + path.string() + '\0';
  [[maybe_unused]] const ssize_t written = write(descriptor, entry.data(), entry.size());
  close(descriptor);
}

}  // namespace

Destination Destination::from_environment(const schema::Settings& settings) {
  std::error_code ignored;
  fs::path wanted = fs::absolute(schema::expand_output_pattern(settings.output).value_or(""), ignored);
  if (wanted.empty()) wanted = fs::current_path(ignored);
  if (!wanted.has_filename() || fs::is_directory(wanted, ignored)) wanted /= schema::Settings{}.output;
  return {wanted, schema::run_key(), settings.journal, schema::variable(schema::kManifestVariable),
          useful_variables()};
}

TraceFile::TraceFile(const Destination& destination, schema::Process& process, int64_t origin_unix_ns)
    : wanted_(destination.wanted) {
  if (fs::is_other(wanted_)) throw std::runtime_error("it is not a regular file");
  std::error_code reported_by_the_draft;
  fs::create_directories(wanted_.parent_path(), reported_by_the_draft);
  const Draft draft(wanted_);
  {
    schema::Database database = draft.connect();
    schema::create_trace(database, origin_unix_ns);
    const NameLock lock(wanted_);
    const ChosenFile chosen = choose_file(wanted_, destination.run_key);
    path_ = chosen.path;
    remark_ = chosen.remark;
    process.run_id = chosen.run_id;
    schema::CatalogWriter(database).add_process(process);
    // Here, since they tell which files belong together.
    schema::Statement fact(database, "INSERT INTO raw_fact VALUES (1, 'variable', ?, ?)");
    for (const auto& variable : destination.variables) fact.run(variable.first, variable.second);
    hold_live_mark(draft.path());
    install(draft.path());
  }
  add_to_manifest(destination.manifest, process.run_id, path_);
  // WAL needs memory that all readers share, which machines do not.
  uses_wal_ = destination.journal == schema::Journal::kAuto
                  ? has_locks_ && !schema::is_on_network(path_.parent_path())
                  : destination.journal == schema::Journal::kWal;
  database_.emplace(path_, SQLITE_OPEN_READWRITE, has_locks_ ? nullptr : "unix-none");
  constexpr int kPatienceWithReadersMs = 200;
  sqlite3_busy_timeout(database_->handle(), kPatienceWithReadersMs);
  start_journal();
  set_room_aside();
}

TraceFile::~TraceFile() {
  database_.reset();
  release_reserve();
  release_after_fork();
}

// Where the file system cannot do this, the last commit merely has a worse chance.
void TraceFile::set_room_aside() {
  constexpr off_t kReserveBytes = 128 << 10;
  reserve_ = open_above_standard_streams(path_.parent_path(), O_TMPFILE | O_WRONLY);
  if (reserve_ >= 0 && fallocate(reserve_, 0, 0, kReserveBytes) != 0) release_reserve();
}

void TraceFile::release_reserve() {
  if (reserve_ < 0) return;
  [[maybe_unused]] const int result = ftruncate(reserve_, 0);  // forked children may have it open too
  close(std::exchange(reserve_, -1));
}

void TraceFile::release_after_fork() {
  const int descriptor = live_mark.exchange(-1);
  if (descriptor >= 0) close(descriptor);
}

void TraceFile::hold_live_mark(const fs::path& draft) {
  live_mark = open_above_standard_streams(draft, O_RDONLY);
  if (live_mark < 0 || fstat(live_mark, &identity_) != 0) fail_with_errno();
  has_locks_ = schema::mark_live(live_mark);
}

// link, unlike rename, never replaces a file that another process has put there meanwhile.
void TraceFile::install(const fs::path& draft) {
  std::error_code absent;
  if (fs::file_size(path_, absent) == 0) unlink(path_.c_str());
  for (;; path_ = name_for_this_process(wanted_)) {
    if (fs::exists(fs::symlink_status(path_, absent))) continue;
    remove_side_files(path_);
    if (link(draft.c_str(), path_.c_str()) == 0) break;
    if (errno == EEXIST) continue;
    if (rename(draft.c_str(), path_.c_str()) == 0) return;  // this file system has no links
    fail_with_errno();
  }
  unlink(draft.c_str());
}

void TraceFile::start_journal() {
  // Without WAL any reader would hold the writer up, so readers are kept out.
  const char* mode = uses_wal_ ? "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432"
                               : "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE";
  constexpr int kAttempts = 25;
  for (int attempt = 1;; ++attempt) {
    try {
      // What the kernel has been given survives any end of the process, so nothing waits for the disk.
      database_->execute("PRAGMA synchronous = OFF");
      database_->execute(mode);
      // SQLite opens its side files at the first write, by their names. By then the trace may have been
      // deleted, and the names gone or another run's.
      return database_->execute(fmt::format("PRAGMA user_version = {}", schema::kFormatVersion));
    } catch (const schema::DatabaseError& error) {
      if (error.code() != SQLITE_BUSY || attempt == kAttempts) throw;
      sqlite3_sleep(kAttempts);
    }
  }
}

bool TraceFile::fold_journal() {
  struct stat named {};
  const bool has_its_name = stat(path_.c_str(), &named) == 0 && named.st_ino == identity_.st_ino;
  try {
    const bool all_in_main_file =
        !uses_wal_ || database_->query_integer("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
    // The side files that go by our name may be another run's by now.
    if (!has_its_name) return all_in_main_file;
    database_->execute("PRAGMA locking_mode = NORMAL; PRAGMA journal_mode = DELETE");
    return true;
  } catch (const schema::DatabaseError&) {
    return false;
  }
}

int64_t TraceFile::size_bytes() {
  return database_->query_integer("PRAGMA page_count") * database_->query_integer("PRAGMA page_size");
}

TraceFile::State TraceFile::state() const {
  struct stat now {};
  if (fstat(live_mark, &now) != 0) return errno == EBADF ? State::kTakenAway : State::kDeleted;
  if (now.st_ino != identity_.st_ino || now.st_dev != identity_.st_dev) return State::kTakenAway;
  return now.st_nlink == 0 ? State::kDeleted : State::kInPlace;
}

void TraceFile::restore(const std::function<void()>& report_progress) {
  fs::create_directories(wanted_.parent_path());
  const Draft draft(wanted_);
  {
    const schema::Database copy = draft.connect();
    sqlite3_backup* backup = sqlite3_backup_init(copy.handle(), "main", database_->handle(), "main");
    constexpr int kPagesAtATime = 1024;
    int code = backup != nullptr ? SQLITE_OK : SQLITE_ERROR;
    for (; code == SQLITE_OK; report_progress()) code = sqlite3_backup_step(backup, kPagesAtATime);
    sqlite3_backup_finish(backup);
    if (code != SQLITE_DONE) throw schema::DatabaseError(code, sqlite3_errstr(code));
  }
  // The copy inherits WAL mode, which a read-only folder cannot serve.
  if (uses_wal_)
    schema::Database(draft.path(), SQLITE_OPEN_READWRITE).execute("PRAGMA journal_mode = DELETE");
  const NameLock lock(wanted_);
  install(draft.path());
}

}  // namespace gpuinject::inject
