// A compiler runs again after warm-up.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/lost_host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_recompilation(const ProcessAnalysis& analysis) {
  const int64_t count = analysis.compilations();
  if (count < kFewestRecompilations) return {};
  LostHostTime compiling(analysis);
  compiling.add_spans([](const HostSpan& span) { return span.why == Why::kCompiling; });
  if (compiling.empty()) return {};

  Candidate candidate = compiling.candidate();
  const IntervalSet episodes = (analysis.host.compiling - analysis.host.tuning) & analysis.main_part;
  Edits fix = std::move(candidate.fix).value_or(Edits(analysis.process));
  fix.remove_host_time(episodes);
  analysis.for_each_call([&](Index index, const Call& call) {
    if (call.first_operation == kNone && episodes.contains(call.start)) fix.edit_call(index, Edits::kNoCall);
  });
  Finding& finding = candidate.finding;
  finding.count = count;
  finding.title = fmt::format("Code is compiled again {} after warm-up", counted(count, "time"));
  finding.evidence = fmt::format("{} of compiling", format_duration(compiling.total() / count));
  finding.advice = analysis.advice({"recompilation"}, finding.places);
  finding.assumption = "what was compiled in warm-up serves every step";
  finding.reason = "the host keeps compiling after warm-up";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause recompilation_cause() {
  return {.name = "recompilation",
          .parent = "repeated_setup",
          .in_process = find_recompilation,
          .preference = kFixOfAlgorithm};
}

}  // namespace gpuinject::analyze
