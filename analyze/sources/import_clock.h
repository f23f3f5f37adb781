// For sources whose times count from long ago.
#pragma once

#include <cstdint>

#include "schema/database.h"

namespace gpuinject::analyze {

class ImportClock {
 public:
  // A time of the source as the records should have it, or kUnknown.
  int64_t record_time(int64_t source_ns);
  int64_t source_time(int64_t record_ns) const { return record_ns + zero_ns_; }

  // When all is stored, makes times count from the whole second before the earliest record, whatever their
  // order was. `base_unix_ns` is the source's time 0.
  void set_origin(schema::Database& trace, int64_t base_unix_ns) const;

 private:
  int64_t zero_ns_ = schema::kUnknown;
};

// Takes the times from the few records that lie further than `reach_ns` from the rest, as one with a start of
// 0 does, and counts them as losses. The processes must be stored.
void forget_stray_times(schema::Database& trace, int64_t reach_ns);

}  // namespace gpuinject::analyze
