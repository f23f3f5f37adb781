#include "analyze/reports/compare/comparison.h"

#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/base/units.h"
#include "analyze/reports/compare/item_matching.h"

namespace gpuinject::analyze {
namespace {

// Two runs of one program differ by about this much, however steady the steps of each are.
constexpr double kRunToRunNoise = 0.01;

// However much steps vary, a larger change is never put down to chance.
constexpr double kLargestNoise = 0.25;

bool have_as_many_steps(const RunProfile& before, const RunProfile& after) {
  const auto [fewer, more] = std::minmax(before.steps, after.steps);
  return more <= fewer + 1 + fewer / 20;
}

// Fewer steps that each compute more, as with a larger batch, are the same work in other portions.
bool is_batched_differently(const RunProfile& before, const RunProfile& after) {
  constexpr double kClearlyMore = 1.25;
  const bool fewer_after = after.steps < before.steps;
  const Profile& few = *(fewer_after ? after : before).per_step;
  const Profile& many = *(fewer_after ? before : after).per_step;
  return !have_as_many_steps(before, after) && few.blocks > kClearlyMore * many.blocks;
}

// The share of a step's GPU operations that the other run's step has too.
double shared_work(const Profile& before, const Profile& after) {
  double common = 0;
  double in_before = 0;
  double in_after = 0;
  for (const Match& match : match_items(before, after)) {
    if (match.kind != ItemKind::kGpuWork) continue;
    const double one = sum_of(match.before).calls;
    const double other = sum_of(match.after).calls;
    common += std::min(one, other);
    in_before += one;
    in_after += other;
  }
  return common == 0 ? 0 : common / std::max(in_before, in_after);
}

// A period of the launches is a step of the program only by inference, and a change can alter it: batching
// 300 round trips into one turns 300 periods into one. So periods that differ in number must show that they
// are the same.
bool periods_match(const RunProfile& before, const RunProfile& after) {
  constexpr double kMostlyTheSame = 0.7;
  constexpr double kTheSame = 0.98;
  constexpr size_t kFarMoreSteps = 4;
  constexpr double kSimilarTime = 0.75;
  const auto [fewer, more] = std::minmax(before.steps, after.steps);
  if (have_as_many_steps(before, after)) return true;
  const bool same_work_cut_differently = shared_work(before.per_run, after.per_run) >= kTheSame;
  if (same_work_cut_differently || shared_work(*before.per_step, *after.per_step) < kMostlyTheSame)
    return false;
  const auto [shorter, longer] = std::minmax(before.per_step->gpu_busy.mean, after.per_step->gpu_busy.mean);
  return more <= kFarMoreSteps * fewer || shorter >= kSimilarTime * longer;
}

std::string why_steps_differ(const RunProfile& before, const RunProfile& after) {
  if (!before.per_step && !after.per_step) return "neither run has steps";
  if (!before.per_step || !after.per_step)
    return fmt::format("{} has no steps", before.per_step ? after.path : before.path);
  const bool marked_alike = !before.step_range.empty() && before.step_range == after.step_range;
  if ((marked_alike || periods_match(before, after)) && !is_batched_differently(before, after)) return "";
  return fmt::format("their steps differ in number ({} and {}) and in the work that they hold",
                     format_count(static_cast<int64_t>(before.steps)),
                     format_count(static_cast<int64_t>(after.steps)));
}

// Roughly Student's t, which widens where there are few steps.
struct Confidence {
  double with_many_steps = 0;
  double widening = 0;

  double standard_errors(size_t samples) const {
    return samples < 2 ? 0 : with_many_steps + widening / static_cast<double>(samples - 1);
  }
};
constexpr Confidence kForBudgets{2, 4};  // 95%
// 99%, since among so many some would stand out by chance.
constexpr Confidence kForItems{2.6, 7};

std::vector<FindingChange> match_findings(const RunProfile& before, const RunProfile& after) {
  std::vector<FindingChange> changes;
  changes.reserve(before.findings.size() + after.findings.size());
  for (const Finding& finding : before.findings) changes.push_back({&finding, nullptr});
  for (const Finding& finding : after.findings) {
    const auto same = std::find_if(changes.begin(), changes.end(), [&](const FindingChange& change) {
      return change.after == nullptr && change.before->cause == finding.cause;
    });
    (same != changes.end() ? *same : changes.emplace_back()).after = &finding;
  }
  return changes;
}

// A part of an item's time. The noise of the whole stands for that of the part.
ItemChange with_times(ItemChange item, double before, double after) {
  item.before.time.mean = before;
  item.after.time.mean = after;
  return item;
}

std::string describe(const std::pair<int64_t, int64_t>& extent) {
  return extent.first == extent.second ? format_count(extent.first)
                                       : format_count(extent.first) + "–" + format_count(extent.second);
}

}  // namespace

bool ItemChange::calls_differ() const {
  constexpr double kTolerance = 0.02;
  return std::abs(after.calls - before.calls) > kTolerance * std::max(before.calls, after.calls);
}

std::vector<LaunchChange> Comparison::launch_changes() const {
  std::vector<LaunchChange> changes;
  for (const ItemChange& item : items) {
    for (size_t index = 0; index < kLaunchProperties.size(); ++index) {
      const Extent& was = item.before.launch[index];
      const Extent& is = item.after.launch[index];
      if (was && is && *was != *is)
        changes.push_back({&item, kLaunchProperties[index], describe(*was), describe(*is)});
    }
  }
  return changes;
}

bool Comparison::total_disagrees() const {
  // Warm-up that ends a step or two sooner or later is not worth telling.
  const double slack =
      2 * std::max(time.before, time.after) + time.noise * static_cast<double>(profile(*before).samples);
  const double expected =
      time.within_noise() || time.before <= 0 ? total.before : total.before * time.after / time.before;
  return per_step && std::abs(total.after - expected) > slack;
}

Comparison compare(const RunProfile& before, const RunProfile& after, Basis basis) {
  Comparison result{.before = &before, .after = &after, .findings = match_findings(before, after)};
  const bool have_steps = before.per_step && after.per_step;
  if (basis == Basis::kStep && !have_steps) {
    throw UserError(
        fmt::format("--per step is not possible: {}. Mark each step with an NVTX range named 'step'.",
                    why_steps_differ(before, after)));
  }
  result.total = {before.per_run.time.mean, after.per_run.time.mean,
                  kRunToRunNoise * before.per_run.time.mean};
  if (basis != Basis::kRun) result.why_not_per_step = why_steps_differ(before, after);
  if (basis == Basis::kAutomatic && before.is_one_range && after.is_one_range)
    result.why_not_per_step = "the chosen range occurs once";
  result.per_step = basis == Basis::kStep || (basis == Basis::kAutomatic && result.why_not_per_step.empty());

  const Profile& was = result.profile(before);
  const Profile& is = result.profile(after);
  const auto change = [&](const Measure& one, const Measure& other, double scale, Confidence confidence) {
    const double errors = confidence.standard_errors(std::min(was.samples, is.samples));
    return Delta{one.mean, other.mean,
                 std::max(errors * std::sqrt(one.variance + other.variance), kRunToRunNoise * scale)};
  };
  const auto part = [&](Measure Profile::*member) {
    return change(was.*member, is.*member, was.time.mean, kForBudgets);
  };
  result.time = part(&Profile::time);
  result.time.noise = std::min(result.time.noise, kLargestNoise * std::min(was.time.mean, is.time.mean));
  result.gpu_busy = part(&Profile::gpu_busy);
  result.gpu_idle = part(&Profile::gpu_idle);
  result.launching = part(&Profile::launching);
  result.waiting = part(&Profile::waiting);
  result.other_calls = part(&Profile::other_calls);
  result.outside_cuda = part(&Profile::outside_cuda);

  const auto measured = [&](ItemChange item) {
    item.time = change(item.before.time, item.after.time, item.before.time.mean, kForItems);
    if (item.before.calls == 0 || item.after.calls == 0) item.time.noise = 0;
    const bool on_gpu = item.kind != ItemKind::kCall && item.kind != ItemKind::kRange;
    const auto sharers = [&](const RunProfile& run) {
      return static_cast<double>(std::max<size_t>(on_gpu ? run.gpus : run.processes, 1));
    };
    item.effect = item.time.after / sharers(after) - item.time.before / sharers(before);
    return item;
  };
  for (const Match& match : match_items(was, is)) {
    const ItemChange item{match.kind, (match.after.empty() ? match.before : match.after).begin()->first,
                          sum_of(match.before), sum_of(match.after)};
    result.items.push_back(measured(item));
    if (item.kind != ItemKind::kCall) continue;
    result.calls_waiting.push_back(measured(with_times(item, item.before.waiting, item.after.waiting)));
    result.calls_waiting.back().is_waiting = true;
    result.calls_working.push_back(measured(with_times(item, item.before.time.mean - item.before.waiting,
                                                       item.after.time.mean - item.after.waiting)));
  }
  for (std::vector<ItemChange>* items : {&result.items, &result.calls_waiting, &result.calls_working}) {
    std::stable_sort(items->begin(), items->end(), [](const ItemChange& left, const ItemChange& right) {
      return std::abs(left.effect) > std::abs(right.effect);
    });
  }
  return result;
}

}  // namespace gpuinject::analyze
