#include "analyze/model/reading/gpu_clock.h"

#include <fmt/core.h>

#include <map>

#include "analyze/base/units.h"
#include "analyze/model/reading/losses.h"

namespace gpuinject::analyze {
namespace {

// Clocks that agree still differ by some microseconds.
constexpr Time kHarmlessLead = 50 * kMicrosecond;
constexpr Time kQuickestLaunch = 5 * kMicrosecond;
constexpr size_t kFewestWitnesses = 3;

Time lead_of(const Operation& operation) { return operation.issued - operation.start; }

// A wrong clock keeps each stream's work in order, and shows whenever work starts on an idle GPU.
Time clock_error(std::vector<Operation*>& work) {
  std::ranges::stable_sort(work, {}, &Operation::issued);
  std::map<Index, Time> latest_starts;
  std::vector<Time> leads;
  for (const Operation* operation : work) {
    Time& latest = latest_starts.try_emplace(operation->stream, operation->start).first->second;
    if (operation->start >= latest && lead_of(*operation) > 0) leads.push_back(lead_of(*operation));
    latest = std::max(latest, operation->start);
  }
  std::ranges::sort(leads, std::greater());
  for (size_t first = 0; first < leads.size() && leads[first] > kHarmlessLead; ++first) {
    const size_t witnesses =
        leads[first] > kLargestClockError ? std::max(kFewestWitnesses, work.size() / 2) : kFewestWitnesses;
    if (first + witnesses <= leads.size() && leads[first + witnesses - 1] >= leads[first] / 2)
      return leads[first] + kQuickestLaunch;
  }
  return 0;
}

}  // namespace

void mend_early_work(Process& process) {
  const auto is_early = [](const Operation& operation) { return lead_of(operation) > kHarmlessLead; };
  if (std::none_of(process.operations.begin(), process.operations.end(), is_early)) return;
  // The clocks are set anew for each window of a profiler.
  std::map<std::pair<Index, const Interval*>, std::vector<Operation*>> by_clock;
  for (Operation& operation : process.operations) {
    by_clock[{process.streams[operation.stream].gpu, process.captures.first_ending_after(operation.issued)}]
        .push_back(&operation);
  }
  Time largest = 0;
  for (auto& [clock, work] : by_clock) {
    const Time error = clock_error(work);
    largest = std::max(largest, error);
    for (Operation* operation : work) {
      operation->start += error;
      operation->end =
          is_early(*operation) ? kImpossibleEnd : std::min(operation->end + error, kImpossibleEnd);
      if (operation->call == kNone) operation->issued = operation->start;
    }
  }
  if (largest == 0) return;
  process.notes.push_back(
      {"gpu_clock",
       fmt::format("GPU work starts before its launch, so the GPU's clock was behind the host's. The work is "
                   "taken to be up to {} later than recorded, which makes waits and gaps less exact.",
                   format_duration(largest))});
}

}  // namespace gpuinject::analyze
