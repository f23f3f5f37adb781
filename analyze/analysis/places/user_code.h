// Tells the user's own code from CUDA, frameworks and the system.
#pragma once

#include <string>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// "train.py:41 in evaluate"
std::string frame_label(const schema::Frame& frame);

// For each of the trace's stacks, the innermost frame of the user's own code, or kNone.
std::vector<Index> first_user_frames(const Trace& trace);

}  // namespace gpuinject::analyze
