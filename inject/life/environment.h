// The variables through which the driver and NVTX find the tracer.
#pragma once

namespace gpuinject::inject {

// Whether the driver will load this tracer, as against another tool or none.
bool driver_loads_us();

// Lets libraries that have not called NVTX yet find us.
void offer_nvtx();

}  // namespace gpuinject::inject
