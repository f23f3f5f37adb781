// The tables of the cluster report.
#pragma once

#include "analyze/reports/cluster/job_view.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

Table rank_table(const JobView& job);
Table slow_rank_table(const JobView& job);
Table host_table(const JobView& job);
Table finding_table(const JobView& job);
// Of kernels, transfers or calls. Text shows `text_rows` of them under `title`.
Table sketch_table(const std::string& key, const std::string& title, const Sketches& sketches,
                   size_t text_rows);

}  // namespace gpuinject::analyze
