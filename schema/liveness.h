// How to tell, without disturbing it, whether a process still writes a trace and which run it belongs to.
//
// Closing any descriptor of a file drops the locks that SQLite holds on it in that process, so call these
// before connecting to the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpuinject::schema {

// Marks the file as live until the descriptor is closed or the process ends. False where the file system has
// no locks.
bool mark_live(int descriptor);

// Where the file system has no locks, a file that changed in the last few seconds counts as live.
bool is_live(const std::string& path);

// What a trace says of its first process from the moment that the file has its name.
struct TraceOwner {
  std::string run_id;
  std::string output;  // GPUINJECT_OUTPUT
  std::string host;
  int64_t pid = 0;
  int64_t rank = 0;
  int64_t origin_unix_ns = 0;
  bool has_ended = false;  // its tracing, in order
  bool is_merged = false;
};

// Nothing if the file is not a trace. It takes no lock and leaves no side file, and works on live and killed
// traces in any journal mode.
std::optional<TraceOwner> owner_of(const std::string& path);
// The owner's run, which is empty if it has none.
std::optional<std::string> run_id_of(const std::string& path);

}  // namespace gpuinject::schema
