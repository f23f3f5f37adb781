#include "analyze/reports/compare/account.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A part is named as a reason if it makes up this much of the change.
constexpr double kWorthNaming = 0.2;

std::string duration(double nanoseconds) { return format_duration(std::llround(nanoseconds)); }

std::string from_to(const Delta& change) { return duration(change.before) + " → " + duration(change.after); }

std::string a_step(const Comparison& comparison) { return comparison.per_step ? " a step" : ""; }

// Too small a part of the time to be told from chance, whatever its own spread.
bool negligible(const Comparison& comparison, const ItemChange& item) {
  constexpr double kLeastShare = 0.01;
  return item.time.within_noise() || std::abs(item.effect) < kLeastShare * comparison.time.before;
}

std::string describe_item(const Comparison& comparison, const ItemChange& item) {
  const std::string name =
      item.kind == ItemKind::kRange ? "the range " + item.short_name() : item.short_name();
  if (item.before.calls == 0) return fmt::format("{} is new ({})", name, duration(item.time.after));
  if (item.after.calls == 0) return fmt::format("{} is gone ({})", name, duration(item.time.before));
  std::vector<std::string> details;
  if (item.calls_differ()) {
    details.push_back(
        fmt::format("{} → {} calls", format_number(item.before.calls), format_number(item.after.calls)));
  }
  for (const LaunchChange& change : comparison.launch_changes()) {
    if (change.kernel == &item)
      details.push_back(fmt::format("{} {} → {}", change.property, change.before, change.after));
  }
  return fmt::format("{} {} {}{}", name, item.is_waiting ? "waits" : "takes", from_to(item.time),
                     details.empty() ? "" : " (" + joined(details, ", ") + ")");
}

// Whether an item can account for a part of a budget.
using Belongs = bool (*)(const ItemChange&);

bool is_gpu_work(const ItemChange& item) { return item.kind == ItemKind::kGpuWork; }
bool is_operator(const ItemChange& item) { return item.kind == ItemKind::kOperator; }
bool is_range(const ItemChange& item) { return item.kind == ItemKind::kRange; }
bool is_call(const ItemChange& item) { return item.kind == ItemKind::kCall; }
bool submits_work(const ItemChange& call) { return classify_call(call.name).submits_work(); }
bool is_no_launch(const ItemChange& call) { return !classify_call(call.name).launches(); }

// The items that moved most in the direction of `difference`.
std::string main_items(const Comparison& comparison, const std::vector<ItemChange>& items, Belongs belongs,
                       double difference, double least_share) {
  constexpr size_t kMostNamed = 2;
  std::vector<std::string> named;
  for (const ItemChange& item : items) {
    if (!belongs(item) || negligible(comparison, item) || named.size() == kMostNamed) continue;
    if (item.effect / difference >= (named.empty() ? least_share : kWorthNaming))
      named.push_back(describe_item(comparison, item));
  }
  return joined(named, "; ");
}

std::string with_detail(const std::string& sentence, const std::string& detail) {
  return detail.empty() ? sentence + "." : fmt::format("{}: {}.", sentence, detail);
}

std::string gpu_reason(const Comparison& comparison) {
  const Delta& busy = comparison.gpu_busy;
  std::string detail = main_items(comparison, comparison.items, is_operator, busy.difference(), kWorthNaming);
  if (detail.empty()) detail = main_items(comparison, comparison.items, is_gpu_work, busy.difference(), 0);
  double summed = 0;
  for (const ItemChange& item : comparison.items) summed += item.kind == ItemKind::kGpuWork ? item.effect : 0;
  // Busy time is the union of the work, so it moves without the sum only if the overlap does.
  const bool by_overlap =
      comparison.before->gpus == comparison.after->gpus && summed / busy.difference() < kWorthNaming;
  if (by_overlap) detail = busy.difference() < 0 ? "its work overlaps more" : "its work overlaps less";
  return with_detail(fmt::format("The GPU is busy {} ({}{})", busy.difference() < 0 ? "less" : "more",
                                 from_to(busy), a_step(comparison)),
                     detail);
}

// The host's parts always sum to the change, but only the GPU's idle time tells whether the host caused it.
std::string host_reason(const Comparison& comparison) {
  struct Part {
    const Delta* change;
    const char* activity;
    const std::vector<ItemChange>* items;
    Belongs detail;
  };
  const Part parts[] = {{&comparison.waiting, "waiting", &comparison.calls_waiting, is_call},
                        {&comparison.launching, "launching", &comparison.calls_working, submits_work},
                        {&comparison.other_calls, "in other calls", &comparison.calls_working, is_no_launch},
                        {&comparison.outside_cuda, "outside CUDA", &comparison.items, is_range}};
  const double idle = comparison.gpu_idle.difference();
  const Part* most =
      std::max_element(std::begin(parts), std::end(parts), [&](const Part& left, const Part& right) {
        return left.change->difference() / idle < right.change->difference() / idle;
      });
  std::string sentence = fmt::format("The GPU idles {} ({}{})", idle < 0 ? "less" : "more",
                                     from_to(comparison.gpu_idle), a_step(comparison));
  if (most->change->difference() / idle < kWorthNaming) return sentence + ".";
  sentence += fmt::format(", as the host spends {} {}", from_to(*most->change), most->activity);
  return with_detail(
      sentence, main_items(comparison, *most->items, most->detail, most->change->difference(), kWorthNaming));
}

// A run that has become much faster has new findings, about times too short to have played a part.
bool explains(const Comparison& comparison, const FindingChange& change) {
  constexpr double kLeastShare = 0.05;
  if (change.before != nullptr && change.after != nullptr) return false;
  const double time = change.before != nullptr ? comparison.time.before : comparison.time.after;
  return time >= kLeastShare * std::abs(comparison.time.difference());
}

// What the saving was said to be, on the comparison's basis, beside all that the time fell by.
std::string predicted_and_measured(const Comparison& comparison, const Finding* went) {
  if (went == nullptr || !went->saving) return "";
  const double scale =
      comparison.per_step ? comparison.time.before / static_cast<double>(comparison.before->steady.wall) : 1;
  const double gain = -comparison.time.difference();
  const auto is_gone = [](const FindingChange& change) {
    return change.after == nullptr && change.before->saving;
  };
  return fmt::format(" It was to save {}{}, and {} {} by {}.",
                     duration(static_cast<double>(*went->saving) * scale), a_step(comparison),
                     std::ranges::count_if(comparison.findings, is_gone) > 1
                         ? "with the other changes the time"
                         : "the time",
                     gain < 0 ? "rose" : "fell", duration(std::abs(gain)));
}

std::string finding_reason(const FindingChange& change) {
  const Finding& finding = change.before != nullptr ? *change.before : *change.after;
  const std::string where = finding.places.empty() ? "" : " (" + finding.places[0].label + ")";
  return fmt::format("{} {}: {}{}.", finding.cause->name, change.before != nullptr ? "went" : "came",
                     finding.title, where);
}

}  // namespace

std::string format_difference(double nanoseconds) {
  return (std::llround(nanoseconds) > 0 ? "+" : "") + duration(nanoseconds);
}

bool differs(const Comparison& comparison) {
  const auto item_differs = [&](const ItemChange& item) {
    return !negligible(comparison, item) || (item.kind == ItemKind::kGpuWork && item.calls_differ());
  };
  const auto came_or_went = [](const FindingChange& change) {
    return change.before == nullptr || change.after == nullptr;
  };
  return !comparison.time.within_noise() || comparison.before->verdict != comparison.after->verdict ||
         std::any_of(comparison.items.begin(), comparison.items.end(), item_differs) ||
         std::any_of(comparison.findings.begin(), comparison.findings.end(), came_or_went) ||
         !comparison.launch_changes().empty();
}

std::string describe_total(const Comparison& comparison) {
  if (!comparison.total_disagrees()) return "";
  const auto steps = [](const RunProfile* run) { return format_count(static_cast<int64_t>(run->steps)); };
  return fmt::format(" In all, {} with {} → {} steps.", from_to(comparison.total), steps(comparison.before),
                     steps(comparison.after));
}

std::string headline(const Comparison& comparison) {
  const Delta& time = comparison.time;
  const std::string times = from_to(time) + a_step(comparison);
  const std::string total = describe_total(comparison);
  if (time.within_noise()) {
    const char* finding = !total.empty()        ? "Each step takes as long"
                          : differs(comparison) ? "No change in speed"
                                                : "No difference";
    return fmt::format("{}: {}, within the noise of ±{}.{}", finding, times, duration(time.noise), total);
  }
  const auto [shorter, longer] = std::minmax(time.before, time.after);
  const bool faster = time.difference() < 0;
  if (shorter <= 0) return fmt::format("{}: {}.{}", faster ? "Faster" : "Slower", times, total);
  if (longer >= 2 * shorter)
    return fmt::format("{}× {}: {}.{}", format_number(longer / shorter), faster ? "faster" : "slower", times,
                       total);
  return fmt::format("{}: {} ({}{}).{}", faster ? "Faster" : "Slower", times, faster ? "-" : "+",
                     format_share(std::abs(time.difference()) / time.before), total);
}

std::string describe_basis(const Comparison& comparison) {
  if (comparison.per_step) {
    const auto steps = [&](const RunProfile& run) {
      return format_count(static_cast<int64_t>(comparison.profile(run).samples));
    };
    const std::string doubt =
        comparison.why_not_per_step.empty()
            ? ""
            : " They may not be the same steps, since " + comparison.why_not_per_step + ".";
    return fmt::format("Means of {} and {} steady steps, {}; start-up and warm-up are left out.{}",
                       steps(*comparison.before), steps(*comparison.after),
                       comparison.after->origin_of_steps(), doubt);
  }
  std::string text = comparison.after->is_one_range ? "Compared whole"
                                                    : "Compared as whole runs without start-up and shut-down";
  text += comparison.why_not_per_step.empty() ? "." : ", since " + comparison.why_not_per_step + ".";
  if (!comparison.why_not_per_step.empty() && comparison.before->per_step && comparison.after->per_step) {
    text += " If their steps are the same, --per step compares those.";
  }
  return text + " With no steps to measure it by, the noise is taken to be 1%.";
}

std::vector<std::string> reasons(const Comparison& comparison) {
  std::vector<std::string> sentences;
  const double total = comparison.time.difference();
  // With the same time overall, a part that moved was made up for by the other.
  const auto matters = [&](const Delta& part) {
    return !part.within_noise() && std::abs(part.difference()) >= kWorthNaming * std::abs(total);
  };
  if (matters(comparison.gpu_busy)) sentences.push_back(gpu_reason(comparison));
  if (matters(comparison.gpu_idle)) {
    const bool leads = (comparison.gpu_idle.difference() - comparison.gpu_busy.difference()) * total > 0;
    sentences.insert(leads ? sentences.begin() : sentences.end(), host_reason(comparison));
  }
  for (const FindingChange& change : comparison.findings) {
    if (explains(comparison, change))
      sentences.push_back(finding_reason(change) + predicted_and_measured(comparison, change.before));
  }
  return sentences;
}

}  // namespace gpuinject::analyze
