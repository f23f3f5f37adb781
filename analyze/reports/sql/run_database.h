// A run as one database, with the analyzer's results beside its records.
#pragma once

#include "analyze/base/scratch_file.h"
#include "analyze/reports/report.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// Gives `show` the answer, whose rows are fetched as they are read. Throws a UserError if `sql` is not one
// valid statement that only reads.
void answer_query(TraceFiles files, const std::string& sql, const std::function<void(const Report&)>& show);

// Writes all of it into `target`. Returns a sentence for each file that is left out.
std::vector<std::string> export_database(const TraceFiles& files, const std::shared_ptr<ScratchFile>& target);

}  // namespace gpuinject::analyze
