#include "analyze/analysis/steps/marked_steps.h"

#include <cctype>
#include <cstring>
#include <map>

#include "analyze/analysis/thresholds.h"
#include "analyze/model/name_matching.h"

namespace gpuinject::analyze {
namespace {

// Whether a word of the name begins so: "iter" is in "train_iteration" and "runIter", but not in "criterion".
bool has_any(const std::string& name, std::initializer_list<std::string_view> beginnings) {
  const auto letter = [&](size_t index) { return static_cast<unsigned char>(name[index]); };
  for (size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && std::isalpha(letter(at - 1)) != 0 && std::isupper(letter(at)) == 0) continue;
    const auto begins = [&](std::string_view word) {
      return strncasecmp(&name[at], word.data(), word.size()) == 0;
    };
    if (std::ranges::any_of(beginnings, begins)) return true;
  }
  return false;
}

// A later one is more surely a step.
enum class Naming : uint8_t { kNoStep, kNone, kUnitOfWork, kStep };

Naming naming_of(const std::string& label) {
  // XLA adds attributes, such as the name of the user's function.
  const std::string name = label.substr(0, label.find(":#"));
  if (has_any(name, {"xlapass", "optimizer", "norm", "batchnorm", "layer", "block", "compil", "warm"}))
    return Naming::kNoStep;
  if (has_any(name, {"steps", "timesteps", "iters", "iterations", "batches", "requests"}))
    return Naming::kNone;
  if (has_any(name, {"step", "timestep", "iter"})) return Naming::kStep;
  return has_any(name, {"batch", "minibatch", "microbatch", "request", "forward", "execute"})
             ? Naming::kUnitOfWork
             : Naming::kNone;
}

// Only the outer levels of ranges can be steps, which spares a pass over millions of operators.
bool is_outer(const Thread& thread, const Range& range) {
  constexpr int kDeepest = 3;
  int depth = 0;
  for (Index parent = range.parent; parent != kNone && depth <= kDeepest;
       parent = thread.ranges[parent].parent)
    ++depth;
  return depth <= kDeepest;
}

std::map<std::string, BigVector<Step>> collect_ranges(const Trace& trace, const Process& process) {
  std::map<std::string, BigVector<Step>> by_name;
  std::vector<BigVector<Step>*> of_name;
  for (const RangeName& name : trace.range_names) {
    const bool by_user =
        name.kind <= schema::RangeKind::kStartEnd && name.name.find("::") == std::string::npos;
    of_name.push_back(by_user ? &by_name[without_counter(name.name)] : nullptr);
  }
  for (Index index = 0; index < process.threads.size(); ++index) {
    const Thread& thread = process.threads[index];
    for (const Range& range : thread.ranges) {
      BigVector<Step>* ranges = of_name[range.name];
      if (ranges == nullptr || !process.selection.contains(range.start)) continue;
      // Ranges that are started and ended, as those of an event loop's requests, enclose each other by
      // chance.
      const bool nests = trace.range_names[range.name].kind == schema::RangeKind::kPushPop;
      const bool inside_namesake =
          range.parent != kNone && of_name[thread.ranges[range.parent].name] == ranges;
      if (nests && (inside_namesake || !is_outer(thread, range))) continue;
      ranges->push_back({range.interval(), range.interval(), index, range.name});
    }
  }
  return by_name;
}

// The selected computing that was launched in any stretch of time. A launch counts for something, however
// short its kernel.
class Computing {
 public:
  Computing(const Process& process, const IntervalSet& set_up) : process_(process), before_(1, 0) {
    const IntervalSet evidence = process.selection - set_up;
    for (const Operation& operation : process.operations) {
      const bool counts = !is_transfer(operation.kind) && evidence.contains(operation.issued);
      before_.push_back(before_.back() + (counts ? operation.duration() + kLaunchLatency : 0));
    }
  }

  Time in(Interval time) const {
    return before_[process_.first_operation_issued_from(time.end)] -
           before_[process_.first_operation_issued_from(time.start)];
  }

 private:
  const Process& process_;
  BigVector<Time> before_;
};

// A server may name each request by its kind or its id. Ranges that compute nothing, or that nearly always
// lie in those of another name, are only parts of a request. Empty unless several names remain.
BigVector<Step> requests_of_all_kinds(const std::map<std::string, BigVector<Step>>& by_name,
                                      const Computing& computing) {
  std::vector<const BigVector<Step>*> kinds;
  std::vector<std::pair<Interval, size_t>> occurrences;
  for (const auto& [name, ranges] : by_name) {
    const auto computes = [&](const Step& range) { return computing.in(range.host) > 0; };
    if (!has_any(name, {"request"}) || naming_of(name) != Naming::kUnitOfWork ||
        std::ranges::none_of(ranges, computes))
      continue;
    for (const Step& range : ranges) occurrences.emplace_back(range.host, kinds.size());
    kinds.push_back(&ranges);
  }
  std::ranges::sort(occurrences, {},
                    [](const auto& each) { return std::pair(each.first.start, -each.first.end); });
  std::vector<size_t> enclosed(kinds.size());
  std::pair<Time, size_t> last_to_end{-kForever, 0};
  for (const auto& [time, kind] : occurrences) {
    if (time.end > last_to_end.first) last_to_end = {time.end, kind};
    enclosed[kind] += last_to_end.second != kind ? 1 : 0;
  }
  BigVector<Step> requests;
  size_t joined = 0;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (10 * enclosed[kind] >= 9 * kinds[kind]->size()) continue;
    for (const Step& range : *kinds[kind]) requests.push_back(range);
    ++joined;
  }
  return joined > 1 ? std::move(requests) : BigVector<Step>();
}

}  // namespace

// A range that holds nearly all of the computing, time after time, is a step. One that is called a step needs
// only half of what is launched while it recurs, and may occur once.
MarkedSteps marked_steps(const Trace& trace, const Process& process, const IntervalSet& set_up) {
  std::map<std::string, BigVector<Step>> by_name = collect_ranges(trace, process);
  if (by_name.empty()) return {};
  // Loading may be what each step does.
  size_t in_set_up = 0;
  for (const Interval part : set_up) in_set_up += process.operations_issued_in(part).size();
  const Computing computing(process, 10 * in_set_up > 9 * process.operations.size() ? IntervalSet() : set_up);
  const Time all = computing.in({-kForever, kForever});
  if (BigVector<Step> requests = requests_of_all_kinds(by_name, computing); !requests.empty())
    by_name["*request*"] = std::move(requests);
  MarkedSteps best;
  std::tuple<Naming, Time, bool, size_t> best_rank;
  for (auto& [name, ranges] : by_name) {
    std::ranges::stable_sort(ranges, {}, [](const Step& range) { return range.host.start; });
    IntervalSet time;
    for (const Step& range : ranges) time.extend(range.host);
    Time held = 0;
    for (const Interval part : time) held += computing.in(part);
    const Naming naming = naming_of(name);
    const bool recurs = ranges.size() >= kFewestRepetitions;
    const bool is_step =
        naming == Naming::kNone
            ? recurs && 10 * held >= 9 * all
            : naming > Naming::kNone && 2 * held >= computing.in(time.hull()) && (recurs || 10 * held >= all);
    // Between an epoch and the steps in it, take the steps; but XLA's thunks are only the parts of one.
    const std::tuple rank(naming, held * 5 / (all + 1), !name.starts_with("Thunk:"), ranges.size());
    if (held == 0 || !is_step || rank <= best_rank) continue;
    best = {name, std::move(ranges), has_any(name, {"request"}), naming == Naming::kStep};
    best_rank = rank;
  }
  // XLA's own ranges hold only the launches of a step, and those of its autotuner too.
  best.are_of_library = best.name.find(":#") != std::string::npos;
  if (best.are_of_library) {
    BigVector<Step> steps;
    for (Step step : best.ranges) {
      const Time end = step.host.end;
      if (set_up.contains(end) && set_up.contains(end + kLongestPauseInSetUp)) continue;
      if (!steps.empty()) step.host.start = std::min(steps.back().host.end, step.host.start);
      steps.push_back(step);
    }
    if (steps.size() >= kFewestRepetitions) best.ranges = std::move(steps);
  }
  return best;
}

}  // namespace gpuinject::analyze
