// The secrets in a trace that was written before they were masked.
#pragma once

#include "schema/database.h"

namespace gpuinject::analyze {

bool holds_secrets(schema::Database& trace);
void mask_secrets(schema::Database& trace);

}  // namespace gpuinject::analyze
