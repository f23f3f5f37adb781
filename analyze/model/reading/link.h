// The third step of loading: put one process's records in order and join them to each other.
#pragma once

#include "analyze/model/reading/record_reader.h"

namespace gpuinject::analyze {

void link_process(const Trace& trace, Process& process, BigVector<LooseSync> syncs);

}  // namespace gpuinject::analyze
