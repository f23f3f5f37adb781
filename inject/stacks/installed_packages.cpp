#include "inject/stacks/installed_packages.h"

#include "schema/environment.h"

namespace gpuinject::inject {

// An installer leaves NAME.dist-info/RECORD beside a package, with a line for each file.
const std::set<std::string>& InstalledPackages::installed_in(const std::filesystem::path& folder) {
  // A folder of data can hold millions of files.
  constexpr int kMostEntries = 4096;
  const auto [entry, is_new] = by_folder_.try_emplace(folder);
  if (!is_new) return entry->second;
  std::error_code error;
  int seen = 0;
  for (std::filesystem::directory_iterator file(folder, error), end; file != end && seen++ < kMostEntries;
       file.increment(error)) {
    if (file->path().extension() != ".dist-info") continue;
    const std::string record = schema::read_small_file(file->path() / "RECORD");
    for (size_t line = 0; line < record.size(); line = std::min(record.find('\n', line), record.size()) + 1)
      entry->second.insert(record.substr(line, record.find_first_of("/,", line) - line));
  }
  return entry->second;
}

std::string InstalledPackages::package_of(const std::filesystem::path& file) {
  // The usual folders need no search: the analyzer knows them by name.
  if (!file.is_absolute() || file.native().find("-packages/") != std::string::npos) return "";
  for (std::filesystem::path top = file; top.has_relative_path(); top = top.parent_path()) {
    if (installed_in(top.parent_path()).contains(top.filename())) return top;
  }
  return "";
}

}  // namespace gpuinject::inject
