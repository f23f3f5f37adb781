// The file that this process writes: its creation, its journal mode, and what can befall it.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schema/database.h"
#include "schema/environment.h"
#include "schema/settings.h"

namespace gpuinject::inject {

// Read from the environment before the writer starts, since the program may change it at any time.
struct Destination {
  static Destination from_environment(const schema::Settings& settings);

  std::filesystem::path wanted;
  schema::RunKey run_key;
  schema::Journal journal{};
  std::string manifest;
  std::vector<std::pair<std::string, std::string>> variables;
};

class TraceFile {
 public:
  // The file gets its name only once it is a valid trace. Sets the process's run_id. Throws on any failure.
  TraceFile(const Destination& destination, schema::Process& process, int64_t origin_unix_ns);
  TraceFile(const TraceFile&) = delete;
  ~TraceFile();

  // A forked child must not keep its parent's file looking live.
  static void release_after_fork();

  schema::Database& database() { return *database_; }
  const std::filesystem::path& path() const { return path_; }
  const std::string& remark() const { return remark_; }
  int64_t size_bytes();

  // kTakenAway: the program has closed our descriptors, and their numbers may now be its own files.
  enum class State : uint8_t { kInPlace, kDeleted, kTakenAway };
  State state() const;

  // Frees the room that was set aside, so that a full disk can take one last commit.
  void release_reserve();

  // These need there to be no open transaction.
  void start_journal();
  // Leaves a single file. False where a reader prevents that.
  bool fold_journal();
  // Writes a deleted trace out again, under a free name.
  void restore(const std::function<void()>& report_progress);

 private:
  void install(const std::filesystem::path& draft);
  void set_room_aside();
  void hold_live_mark(const std::filesystem::path& draft);

  std::filesystem::path wanted_;
  std::filesystem::path path_;
  std::string remark_;
  bool uses_wal_ = true;
  bool has_locks_ = true;
  int reserve_ = -1;
  struct stat identity_ {};
  std::optional<schema::Database> database_;
};

}  // namespace gpuinject::inject
