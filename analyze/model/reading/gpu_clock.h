#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Other tools' traces can have a GPU's clock behind the host's, so that work starts before its launch. This
// moves that GPU's work later and adds a note, or takes the times from single operations that are early. The
// work must have been given its calls.
void mend_early_work(Process& process);

}  // namespace gpuinject::analyze
