// Launches or other calls returned errors.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"

namespace gpuinject::analyze {
namespace {

// Libraries probe the driver with calls that are expected to fail, and clean up after CUDA has shut down.
bool is_worth_telling(const Site& site) {
  constexpr int64_t kShuttingDown = 4, kNotFound = 500, kFirstFatal = 700, kPeerAlreadyEnabled = 704;
  constexpr int64_t kAlreadyPinned = 712, kNotPinned = 713, kLastFatal = 720;
  if (!is_failure(site) || site.result == kShuttingDown || site.result == kNotFound) return false;
  if (site.kind != CallKind::kOther && site.kind != CallKind::kLifecycle) return true;
  return site.result >= kFirstFatal && site.result <= kLastFatal && site.result != kPeerAlreadyEnabled &&
         site.result != kAlreadyPinned && site.result != kNotPinned;
}

std::string advice_for(int64_t result) {
  switch (result) {
    case 1:
    case 9:
      return "check the arguments: a block has at most 1,024 threads, and no dimension may be 0";
    case 2:
      return "see what holds the memory, with the memory command";
    case 209:
    case 222:
      return "rebuild the code for this GPU's architecture and this driver";
    case 701:
      return "use fewer threads a block, or fewer registers";
    case 700:
    case 710:
    case 716:
    case 719:
      return "an earlier kernel faulted: run the program under compute-sanitizer";
    default:
      return "check the result of each call, and cudaGetLastError after each launch";
  }
}

// Unlike the other causes, this one looks at start-up too.
std::optional<Candidate> find_failed_calls(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  if (std::none_of(process.sites.begin(), process.sites.end(), is_worth_telling)) return {};
  Instances failures;
  PlaceTally places(analysis.places);
  const Call* first = nullptr;
  int64_t launches = 0;
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    if (!is_worth_telling(process.site_of(call)) || !process.selection.contains(call.start)) continue;
    failures.add(call.interval());
    places.add_call(process, index, 1);
    launches += process.kind_of(call) <= CallKind::kGraphLaunch ? 1 : 0;
    if (first == nullptr) first = &call;
  }
  if (first == nullptr) return {};

  Finding finding = failures.finding(analysis);
  finding.instance = first->interval();
  finding.title = launches == failures.count()
                      ? counted(launches, "launch", "launches") + " failed, so that work never ran"
                      : counted(failures.count(), "call") + " failed";
  finding.evidence = describe_result(analysis.trace.name_of(process, *first), process.site_of(*first).result);
  finding.advice = advice_for(process.site_of(*first).result);
  finding.places = places.places();
  return Candidate{std::move(finding)};
}

}  // namespace

Cause failed_calls_cause() {
  return {.name = "failed_calls", .in_process = find_failed_calls, .is_error = true};
}

}  // namespace gpuinject::analyze
