// One file of nvprof or the Visual Profiler on its way into the writer. It is one process, and has a table
// for each kind of CUPTI's records, with the fields of its struct as columns.
#pragma once

#include <string>
#include <unordered_map>

#include "analyze/sources/import_clock.h"
#include "analyze/sources/import_target.h"
#include "analyze/sources/table_scanner.h"

namespace gpuinject::analyze::nvvp {

class Profile {
 public:
  Profile(TableScanner& tables, schema::Writer& writer);

  schema::Writer& writer;
  ImportedProcess process{.record = {.source = "nvprof"}};
  ImportClock clock;

  // `kind` is what follows CUPTI_ACTIVITY_KIND_.
  void scan(std::string_view kind, TableScanner::Columns columns, const std::function<void(Row)>& visit);

  // Each takes the next value of the row.
  std::string_view string(Row& row) const;
  int64_t time(Row& row);

  schema::ThreadId thread(int64_t tid);
  schema::StreamId stream(int64_t device, int64_t context, int64_t stream);

 private:
  TableScanner& tables_;
  StreamCatalog streams_;
  std::unordered_map<int64_t, std::string> strings_;
};

// Our enums of copies, memory, waits and streams have CUPTI's numbers.
template <auto Last>
decltype(Last) enum_up_to(int64_t number) {
  return static_cast<decltype(Last)>(number > 0 && number <= static_cast<int64_t>(Last) ? number : 0);
}

void import_host(Profile& profile);
void import_gpus(Profile& profile);

}  // namespace gpuinject::analyze::nvvp
