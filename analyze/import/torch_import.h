#pragma once

#include "analyze/files/byte_stream.h"
#include "schema/database.h"

namespace gpuinject::analyze {

// Turns a torch.profiler trace of any version, in UTF-8, into a trace in the empty database `target`.
// Throws BadFile if it is no such trace.
void import_torch(ByteStream& input, schema::Database& target);

}  // namespace gpuinject::analyze
