#pragma once

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

namespace gpuinject::inject {

// Each library that uses NVTX has its own tables of functions. This points one library's at the tracer.
bool fill_nvtx_tables(NvtxGetExportTableFunc_t get_export_table);
// False for an extension that is not traced.
bool fill_nvtx_extension(const nvtxExtModuleInfo_t& module);

}  // namespace gpuinject::inject
