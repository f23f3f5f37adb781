// From the path that the user gave to databases in our format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "schema/database.h"

namespace gpuinject::analyze {

class TraceFile {
 public:
  virtual ~TraceFile() = default;

  // The user's file, for messages.
  virtual const std::string& path() const = 0;
  // Whether a process is still writing it. If so, two connections may see different amounts of it.
  virtual bool is_live() const = 0;
  virtual int64_t origin_unix_ns() const = 0;
  // A new read-only connection, on which the file has today's format. Safe from any thread. It parses the
  // whole schema, which takes longer than reading a small file.
  virtual schema::Database connect() const = 0;
  // The same, but the views may be those of an older format, which is quicker.
  virtual schema::Database connect_to_tables() const = 0;
};

struct TraceFiles {
  std::string path;                                     // as the user gave it
  std::vector<std::shared_ptr<const TraceFile>> files;  // at least one, in a stable order
  std::vector<std::string> unreadable;                  // a sentence for each file that is left out
  std::vector<std::string> notices;  // sentences for stderr, such as which of several runs was taken
  std::map<std::string, std::string> path_of_process;  // by a key that is the same in every copy of it
};

// All files of the run that `path` belongs to, or those in the folder `path`. Other tools' traces are
// imported into temporary files. Throws UserError if nothing can be read.
TraceFiles open_trace_files(const std::string& path);

// These files and all others of their runs, as one job. Throws UserError if none can be read.
TraceFiles open_runs_of(const std::vector<std::string>& paths);

// Such a file is reported if it cannot be read; other files in a folder are not meant for us.
bool is_named_like_trace(const std::filesystem::path& path);

// Whether `path` is a file that would be imported.
bool is_from_another_tool(const std::string& path);

// The file's name, the cause and the remedy, for a failure while reading it.
std::string describe_failure(const std::string& path, const schema::DatabaseError& error);

}  // namespace gpuinject::analyze
