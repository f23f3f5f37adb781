#pragma once

#include "schema/stack_writer.h"

namespace gpuinject::analyze {

// Its folders tell whose code a frame is, and so where a finding points. The result has none of the user's,
// and still the same origin.
schema::Frame without_user_folders(schema::Frame frame);

}  // namespace gpuinject::analyze
