// Launches or other calls returned errors.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/model/errors.h"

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

struct Failures {
  Instances calls;
  PlaceTally places;
  int64_t launches = 0;
};

// A load or an allocation that fails may be a probe, as of a cache of kernels or of how much memory there is.
// The program expected it, if it went on to one that succeeded.
Index last_success_of(const Process& process, CallKind kind) {
  for (Index index = process.calls.size(); index-- > 0;) {
    const Site& site = process.site_of(process.calls[index]);
    if (site.kind == kind && !is_failure(site)) return index;
  }
  return 0;
}

// Unlike the other causes, this one looks at start-up too.
std::optional<Candidate> find_failed_calls(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  if (std::none_of(process.sites.begin(), process.sites.end(), is_worth_telling)) return {};
  const Index last_load = last_success_of(process, CallKind::kModuleLoad);
  const Index last_allocation = last_success_of(process, CallKind::kAllocate);
  Failures errors{.places = PlaceTally(analysis.places)};
  Failures probes = errors;
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    if (!is_worth_telling(process.site_of(call)) || !process.selection.contains(call.start)) continue;
    const CallKind kind = process.kind_of(call);
    const bool expected = index < (kind == CallKind::kModuleLoad ? last_load
                                   : kind == CallKind::kAllocate ? last_allocation
                                                                 : 0);
    Failures& failures = expected ? probes : errors;
    failures.calls.add(call.interval());
    failures.places.with(figures_of(index)).add_call(process, index, 1);
    failures.launches += kind <= CallKind::kGraphLaunch ? 1 : 0;
  }
  const bool expected = errors.calls.count() == 0;
  const auto& [failures, places, launches] = expected ? probes : errors;
  if (failures.count() == 0) return {};

  Finding finding = failures.finding(analysis);
  finding.standing = expected ? Standing::kRemark : Standing::kError;
  finding.places = places.places();
  const Call* first = &process.calls[places.typical(finding.places).example];
  finding.instance = first->interval();
  finding.title = launches == failures.count()
                      ? counted(launches, "launch", "launches") + " failed, so that work never ran"
                      : counted(failures.count(), "call") +
                            (expected ? " failed, as the program seems to expect" : " failed");
  finding.evidence = describe_result(analysis.trace.name_of(process, *first), process.site_of(*first).result);
  finding.advice = expected
                       ? "nothing, if they only probe a cache or a limit: later calls of their kind succeeded"
                       : advice_for(process.site_of(*first).result);
  return Candidate{std::move(finding)};
}

}  // namespace

Cause failed_calls_cause() {
  return {.name = "failed_calls", .in_process = find_failed_calls, .is_error = true};
}

}  // namespace gpuinject::analyze
