// The GPU is mostly idle only because of the tracer. The verdict finds this, once all other causes have
// failed.
#include "analyze/analysis/diagnosis/cause.h"

namespace gpuinject::analyze {

Cause tracing_cause() { return {.name = "tracing"}; }

}  // namespace gpuinject::analyze
