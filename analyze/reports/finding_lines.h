#pragma once

#include "analyze/analysis/diagnosis/diagnosis.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// Adds the findings as numbered paragraphs for text, and as the table "findings" for CSV and JSON. With
// `whole_stacks` all are given in full, each with a call stack.
void add_findings(Report& report, const Trace& trace, const Diagnosis& diagnosis, bool whole_stacks);
// "saves about 70 ms here and 26 ms untraced", or nothing.
std::string describe_saving(const Finding& finding);

}  // namespace gpuinject::analyze
