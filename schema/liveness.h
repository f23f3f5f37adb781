// How to tell, without disturbing it, whether a process still writes a trace and which run it belongs to.
//
// Closing any descriptor of a file drops the locks that SQLite holds on it in that process, so call these
// before connecting to the file.
#pragma once

#include <optional>
#include <string>

namespace gpuinject::schema {

// Marks the file as live until the descriptor is closed or the process ends. False where the file system has
// no locks.
bool mark_live(int descriptor);

// Where the file system has no locks, a file that changed in the last few seconds counts as live.
bool is_live(const std::string& path);

// The run of the file's first process, which is empty if it has none. Nothing if the file is not a trace. It
// takes no lock and leaves no side file, and works on live and killed traces in any journal mode.
std::optional<std::string> run_id_of(const std::string& path);

}  // namespace gpuinject::schema
