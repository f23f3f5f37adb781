// Offers the results of the timeline sweeps to SQL, as derived.sql defines them.
#pragma once

#include <cstdint>

#include "analyze/sources/merge.h"
#include "analyze/sources/trace_files.h"
#include "schema/database.h"

namespace gpuinject::analyze {

enum class Lifetime : uint8_t { kConnection, kFile };

// Adds them, empty. For the connection's lifetime, that works on a read-only trace too.
void create_derived_tables(schema::Database& database, Lifetime lifetime);

// Runs the sweeps that the needed tables take. `database` holds the processes of `files`, on their clock.
void fill_derived_tables(schema::Database& database, const TraceFiles& files, const TableChoice& is_needed);

}  // namespace gpuinject::analyze
