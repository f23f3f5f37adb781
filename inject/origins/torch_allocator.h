// Listens to what PyTorch's caching allocator reports to PyTorch's own profiler, which still gets it all.
#pragma once

#include "schema/origin_writer.h"

namespace gpuinject::inject {

// It runs under the allocator's lock, so it must not wait for the GIL.
using TensorListener = void (*)(const schema::Tensor&);

// Requests that fail are always reported, and the rest if `all`. False if the reports cannot be reached.
bool listen_to_torch_allocator(TensorListener listener, bool all);

}  // namespace gpuinject::inject
