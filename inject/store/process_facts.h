// What a trace says about its process.
#pragma once

#include "inject/cupti/library.h"
#include "inject/store/recorder.h"

namespace gpuinject::inject {

// All but the run's id, which depends on the files that are there.
schema::Process describe_this_process(const Cupti& cupti);

// The tracer's settings and a short list of other variables. The rest of the environment can hold secrets.
std::vector<std::pair<std::string, std::string>> useful_variables();

}  // namespace gpuinject::inject
