#pragma once

#include <functional>

#include "analyze/files/sqlite_source.h"
#include "schema/database.h"

namespace gpuinject::analyze {

// Turns a Nsight Systems SQLite export of any version into a trace in the empty database `target`.
// `on_progress` is told each share of the work that is done. Throws BadFile if it is no such export.
void import_nsys(const SqliteSource& source, schema::Database& target,
                 const std::function<void(double)>& on_progress);

}  // namespace gpuinject::analyze
