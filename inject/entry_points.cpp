// What the driver and NVTX call when they load the library.
#include "inject/life/environment.h"
#include "inject/nvtx/function_tables.h"
#include "inject/session.h"
#include "inject/support/guest.h"

using namespace gpuinject::inject;

// The driver calls this inside cuInit. Whatever goes wrong, the program goes on.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  EntryPoint other = nullptr;
  guarded([&] {
    other = other_tools_entry_point();
    if (other != nullptr) return;
    offer_nvtx();
    Session::start();
  });
  return other != nullptr ? other() : 1;
}

// Each library calls this at its first use of NVTX, which can be long before CUDA starts.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) {
  bool filled = false;
  guarded([&] { filled = fill_nvtx_tables(get_export_table); });
  return filled ? 1 : 0;
}

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t* module) {
  return module != nullptr && fill_nvtx_extension(*module) ? 1 : 0;
}
