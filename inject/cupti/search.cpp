// The first libcupti in a process serves everyone, and a framework can fail to load beside one that is not
// its own. So a loaded copy comes first, then the application's, and the toolkit's last.
#include <fmt/core.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

#include "inject/cupti/library.h"
#include "inject/support/guest.h"
#include "schema/environment.h"

namespace gpuinject::inject {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

void add_once(Paths& paths, const std::string& path) {
  if (!path.empty() && std::find(paths.begin(), paths.end(), path) == paths.end()) paths.push_back(path);
}

Paths matching(const std::string& pattern) {
  glob_t found{};
  Paths paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

bool is_named(const std::string& path, std::string_view prefix) {
  return fs::path(path).filename().string().starts_with(prefix);
}

void add_wheel_folders(Paths& folders, const std::string& packages) {
  add_once(folders, packages + "/nvidia/cu13/lib");
  add_once(folders, packages + "/nvidia/cuda_cupti/lib");
  add_once(folders, packages + "/torch/lib");
}

void add_toolkit_folders(Paths& folders, const std::string& root) {
  if (root.empty()) return;
  for (const char* folder : {"/lib64", "/lib", "/extras/CUPTI/lib64"}) add_once(folders, root + folder);
}

Paths application_folders(const Paths& libraries) {
  Paths folders;
  for (const std::string& library : libraries) {
    for (const std::string_view packages : {"/site-packages/", "/dist-packages/"}) {
      const size_t place = library.rfind(packages);
      if (place != std::string::npos)
        add_wheel_folders(folders, library.substr(0, place + packages.size() - 1));
    }
  }
  for (const std::string& library : libraries) {
    if (!is_named(library, "libcudart.so")) continue;
    add_once(folders, fs::path(library).parent_path());
    add_toolkit_folders(folders, fs::path(library).parent_path().parent_path());
  }
  return folders;
}

// A Python program can start CUDA before it loads anything from its environment.
Paths environment_folders() {
  Paths folders;
  const std::string program = schema::read_small_file("/proc/self/cmdline").c_str();
  for (const std::string& prefix : {fs::path(program).parent_path().parent_path().string(),
                                    schema::variable("VIRTUAL_ENV"), schema::variable("CONDA_PREFIX")}) {
    if (prefix.empty()) continue;
    for (const std::string& packages : matching(prefix + "/lib/python3*/site-packages")) {
      add_wheel_folders(folders, packages);
    }
  }
  add_toolkit_folders(folders, schema::variable("CONDA_PREFIX"));
  return folders;
}

Paths toolkit_folders() {
  Paths folders;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) add_toolkit_folders(folders, schema::variable(name));
  for (const char* root : {"/usr/local/cuda", "/opt/cuda"}) add_toolkit_folders(folders, root);
  const Paths versions = matching("/usr/local/cuda-*");
  std::for_each(versions.rbegin(), versions.rend(),
                [&](const auto& root) { add_toolkit_folders(folders, root); });
  // Our own surroundings: a wheel beside NVIDIA's, or a build tree beside the CUPTI that scripts/setup
  // installs.
  const std::string above = fs::path(own_path()).parent_path().parent_path();
  add_wheel_folders(folders, above);
  add_wheel_folders(folders, above + "/.tools/cuda");
  return folders;
}

// A CUPTI does not work with a driver of an earlier major version.
Paths library_names(int driver_version) {
  constexpr int kOldestMajor = 12;
  constexpr int kBuiltForMajor = CUDA_VERSION / 1000;
  const int newest = driver_version > 0 ? std::max(driver_version / 1000, kOldestMajor) : kBuiltForMajor;
  Paths names;
  for (int major = newest; major >= kOldestMajor; --major)
    names.push_back(fmt::format("libcupti.so.{}", major));
  return names;
}

void add_files(Paths& candidates, const Paths& folders, const Paths& names) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      const fs::path file = fs::path(folder) / name;
      std::error_code ignored;
      if (fs::exists(file, ignored)) add_once(candidates, file);
    }
  }
}

}  // namespace

Paths loaded_libraries() {
  Paths libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* paths) {
        guarded([&] { static_cast<Paths*>(paths)->emplace_back(library->dlpi_name); });
        return 0;
      },
      &libraries);
  return libraries;
}

Paths cupti_candidates(const std::string& chosen, int driver_version) {
  const Paths libraries = loaded_libraries();
  for (const std::string& library : libraries) {
    if (is_named(library, "libcupti.so") || is_named(library, "libcupti-")) return {library};
  }
  if (!chosen.empty()) return {chosen};
  const Paths names = library_names(driver_version);
  Paths candidates;
  add_files(candidates, application_folders(libraries), names);
  add_files(candidates, environment_folders(), names);
  candidates.insert(candidates.end(), names.begin(), names.end());
  add_files(candidates, toolkit_folders(), names);
  return candidates;
}

}  // namespace gpuinject::inject
