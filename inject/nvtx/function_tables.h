#pragma once

#include <nvtx3/nvToolsExt.h>

namespace gpuinject::inject {

// Each library that uses NVTX has its own tables of functions. This points one library's at the tracer.
bool fill_nvtx_tables(NvtxGetExportTableFunc_t get_export_table);

}  // namespace gpuinject::inject
