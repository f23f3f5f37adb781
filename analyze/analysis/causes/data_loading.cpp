// The loop waits for its next batch, or makes it itself.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/lost_host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_data_loading(const ProcessAnalysis& analysis) {
  LostHostTime loading(analysis);
  Time waiting = 0;
  Time starting = 0;
  loading.add_spans([&](const HostSpan& span) {
    if (span.why != Why::kLoading) return false;
    waiting += (span.activities & kAwaitsBatch) != 0 ? span.time.length() : 0;
    starting += (span.activities & kStartsWorkers) != 0 ? span.time.length() : 0;
    return true;
  });
  if (loading.empty()) return {};

  Candidate candidate = loading.candidate();
  Finding& finding = candidate.finding;
  const bool starts = 2 * starting > loading.total();
  const bool has_workers = starts || 2 * waiting > loading.total();
  finding.title = fmt::format("The loop {} for {}",
                              starts        ? "starts its loader's workers anew and waits for them"
                              : has_workers ? "waits for its loader's workers"
                                            : "loads its own batches",
                              analysis.time_per_step(loading.total()));
  finding.advice = analysis.advice({starts        ? "data_loading.starts"
                                    : has_workers ? "data_loading.workers"
                                                  : "",
                                    "data_loading"},
                                   finding.places);
  finding.assumption = "the cores and the storage can deliver batches as fast as the GPU takes them";
  finding.reason =
      has_workers ? "the data loader does not keep up" : "it waits while the loop loads the next batch";
  return candidate;
}

}  // namespace

Cause data_loading_cause() {
  return {.name = "data_loading",
          .parent = "host_work",
          .in_process = find_data_loading,
          .preference = kSpecificFix};
}

}  // namespace gpuinject::analyze
