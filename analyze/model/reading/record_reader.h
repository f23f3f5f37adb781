// The second step of loading: the large tables of one file.
#pragma once

#include <vector>

#include "analyze/base/progress.h"
#include "analyze/model/reading/catalog_reader.h"

namespace gpuinject::analyze {

// A synchronisation or event record that has not been joined to its call yet.
struct LooseSync {
  Time start = kUnknown;
  Time end = kUnknown;
  int64_t correlation_id = kUnknown;
  SyncTarget target;
};

// Each part fills its own arrays, so the parts of a file can be read at the same time.
enum class RecordPart : uint8_t { kRanges, kCalls, kOperations, kRest };
inline constexpr size_t kRecordParts = 4;

// `loose_syncs` has an entry for each process of the trace.
void read_records(RecordPart part, schema::Database& database, const FileCatalog& catalog, Trace& trace,
                  std::vector<BigVector<LooseSync>>& loose_syncs, Progress& progress);

}  // namespace gpuinject::analyze
