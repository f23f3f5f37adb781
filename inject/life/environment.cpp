#include "inject/life/environment.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "inject/cupti/library.h"
#include "inject/support/guest.h"
#include "schema/environment.h"

namespace gpuinject::inject {
namespace {

using schema::variable;

bool preloaded = false;

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

// Shells define a setenv of their own, which does not work before their main has begun.
void set_if_empty(const char* name, const std::string& value) {
  auto* set = reinterpret_cast<decltype(&setenv)>(dlsym(RTLD_NEXT, "setenv"));
  if (set != nullptr && variable(name).empty()) set(name, value.c_str(), 1);
}

// This runs in every shell and compiler that the program starts, so it sets variables and nothing else.
[[gnu::constructor]] void prepare_if_preloaded() {
  guarded([] {
    const std::string path = own_path();
    preloaded = !path.empty() && variable("LD_PRELOAD").find(file_name(path)) != std::string::npos;
    if (!preloaded) return;
    set_if_empty(schema::kCudaInjectionVariable, path);
    if (driver_loads_us()) offer_nvtx();
    // Under a launcher each rank is preloaded by itself, and the launcher's job names the run.
    if (!schema::launcher_run_key()) set_if_empty(schema::kRunVariable, schema::new_run_name());
  });
}

[[gnu::destructor]] void explain_if_displaced() {
  guarded([] {
    const std::string other = variable(schema::kCudaInjectionVariable);
    if (!preloaded || other.empty() || driver_loads_us()) return;
    for (const std::string& library : loaded_libraries()) {
      if (!file_name(library).starts_with("libcuda.so")) continue;
      return say(
          fmt::format("nothing was traced, because another tool holds CUPTI: {} names {}. Run the two tools "
                      "one at a time.",
                      schema::kCudaInjectionVariable, other));
    }
  });
}

}  // namespace

bool driver_loads_us() {
  return file_name(variable(schema::kCudaInjectionVariable)) == file_name(own_path());
}

EntryPoint other_tools_entry_point() {
  const std::string path = variable(schema::kCudaInjectionVariable);
  void* tool = preloaded && !path.empty() ? dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* entry_point = tool != nullptr ? dlsym(tool, "InitializeInjection") : nullptr;
  Dl_info theirs{};
  Dl_info ours{};
  const bool is_theirs = dladdr(entry_point, &theirs) != 0 && dladdr(&preloaded, &ours) != 0 &&
                         theirs.dli_fbase != ours.dli_fbase;
  return is_theirs ? reinterpret_cast<EntryPoint>(entry_point) : nullptr;
}

void offer_nvtx() { set_if_empty(schema::kNvtxInjectionVariable, variable(schema::kCudaInjectionVariable)); }

}  // namespace gpuinject::inject
