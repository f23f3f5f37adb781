// Tells an installed Python package from the user's code, wherever it lies, as after pip install --target.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace gpuinject::inject {

class InstalledPackages {
 public:
  // The package's top folder or only file, or nothing if `file` is in none.
  std::string package_of(const std::filesystem::path& file);

 private:
  const std::set<std::string>& installed_in(const std::filesystem::path& folder);

  std::map<std::filesystem::path, std::set<std::string>> by_folder_;
};

}  // namespace gpuinject::inject
