// The variables through which the driver and NVTX find the tracer.
#pragma once

namespace gpuinject::inject {

// Whether the driver will load this tracer, as against another tool or none.
bool driver_loads_us();

// The InitializeInjection of the tool that the driver has loaded, if that is not us. A preloaded library's
// symbol comes first, so that tool's calls to its own function arrive at ours.
using EntryPoint = int (*)();
EntryPoint other_tools_entry_point();

// Lets libraries that have not called NVTX yet find us.
void offer_nvtx();

}  // namespace gpuinject::inject
