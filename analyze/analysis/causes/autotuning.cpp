// cuDNN or Triton tries kernels for each new shape.
#include <fmt/core.h>

#include <set>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// cuDNN's search shows in no stack. It runs different convolutions in a row, and waits for an event after each.
class SearchFinder {
 public:
  explicit SearchFinder(const ProcessAnalysis& analysis) : analysis_(analysis), threads_(analysis.process.threads.size()) {}

  void add(const Call& call) {
    Search& search = threads_[analysis_.process.thread_of(call)];
    if (search.time.start == 0) search.time = {call.start, call.start};
    if (analysis_.process.kind_of(call) == CallKind::kEventSync && search.has_untimed) {
      search.has_untimed = false;
      search.time.end = call.end;
      ++search.trials;
    }
    for (const Operation& kernel : analysis_.process.operations_of(call)) {
      const KernelFacts& facts = analysis_.facts.of(kernel);
      if (facts.role == Role::kConvolution || facts.role == Role::kProduct) {
        search.has_untimed = true;
        search.convolves |= facts.role == Role::kConvolution;
        search.kernels.insert(kernel.config);
      } else if (facts.has(kOneOperator) || facts.role == Role::kNormalisation) {
        close(search);
        search = {{call.end, call.end}};
      }
    }
  }

  IntervalSet finish() {
    for (const Search& search : threads_) close(search);
    return IntervalSet::union_of(std::move(found_));
  }

 private:
  struct Search {
    Interval time;
    size_t trials = 0;
    std::set<Index> kernels;
    bool has_untimed = false;
    bool convolves = false;
  };

  // A benchmark of the user's own times the same kernels again and again.
  void close(const Search& search) {
    if (search.convolves && search.trials >= kFewestTrials && 2 * search.kernels.size() >= search.trials)
      found_.push_back(search.time);
  }

  const ProcessAnalysis& analysis_;
  std::vector<Search> threads_;
  BigVector<Interval> found_;
};

std::optional<Candidate> find_autotuning(const ProcessAnalysis& analysis) {
  SearchFinder finder(analysis);
  if (analysis.time_of([](const KernelFacts& kernel) { return kernel.role == Role::kConvolution; }) > 0)
    analysis.for_each_call([&](Index, const Call& call) { finder.add(call); });
  const IntervalSet searches = finder.finish();
  const IntervalSet tuning = (searches | analysis.host.tuning) & analysis.main_part;
  if (tuning.empty()) return {};

  Edits fix(analysis.process);
  fix.remove_host_time(tuning);
  PlaceTally places(analysis.places);
  int64_t launches = 0;
  analysis.for_each_call([&](Index index, const Call& call) {
    if (!tuning.contains(call.start)) return;
    fix.edit_call(index, Edits::kNoCall);
    if (call.first_operation == kNone) return;
    fix.edit_operation(call.first_operation, Edits::kRemoved);
    places.add_call(analysis.process, index, call.duration());
    ++launches;
  });
  Instances episodes;
  for (const Interval episode : tuning) episodes.add(episode);
  const bool is_cudnn = 2 * searches.length() > tuning.length();
  Finding finding = episodes.finding(analysis);
  finding.title = fmt::format("{} tries out kernels {}{}", is_cudnn ? "cuDNN's benchmark" : "An autotuner",
                              counted(episodes.count(), "time"), analysis.steps.is_main_loop ? " after warm-up" : "");
  finding.places = places.places();
  finding.evidence = fmt::format("{} and {}, for a shape that it has not seen", format_duration(episodes.mean()),
                                 counted(launches / episodes.count(), "launch", "launches"));
  finding.advice = analysis.advice({is_cudnn ? "autotuning.cudnn" : "autotuning"}, finding.places);
  finding.assumption = "the kernel that is chosen without a search is about as quick";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "the host tries out kernels for each new shape";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause autotuning_cause() {
  return {.name = "autotuning", .parent = "repeated_setup", .in_process = find_autotuning, .preference = kFixOfAlgorithm};
}

}  // namespace gpuinject::analyze
