// Takes from texts what tells of the machine that a trace was made on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace gpuinject::analyze {

class Redactor {
 public:
  // Numbers say nothing of a name. Hashes agree between files that are redacted apart.
  enum class Aliases : uint8_t { kNumbers, kHashes };

  explicit Redactor(Aliases aliases) : kind_of_aliases_(aliases) {}

  // Like "host-2", and the same for the same name. From then on, text() replaces that name too.
  std::string alias(std::string_view kind, std::string_view name);
  // Without folders, URLs and the names that have an alias.
  std::string text(std::string_view text) const;

 private:
  Aliases kind_of_aliases_;
  std::map<std::string, std::map<std::string, std::string>> aliases_;  // by kind and name
  std::map<std::string, std::string, std::less<>> spellings_;  // of those names in texts, with the alias
};

// Keeps the last part of each path that starts at the root, the home folder or the current one.
std::string without_folders(std::string_view text);

// Stands for a sentence that names a file which was left out.
inline constexpr std::string_view kRedactedLeftOut = "A file could not be read, and is left out.";

}  // namespace gpuinject::analyze
