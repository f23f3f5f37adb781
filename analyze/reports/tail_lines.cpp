#include "analyze/reports/tail_lines.h"

#include <fmt/core.h>

#include "analyze/base/units.h"
#include "analyze/reports/distribution.h"

namespace gpuinject::analyze {
namespace {

std::string at_place(const Explanation& why) {
  return why.place.label.empty() ? "" : ", at " + why.place.label;
}

}  // namespace

std::string describe_evidence(const Explanation& why) {
  if (why.holder.empty()) return why.evidence;
  return fmt::format("{}, {} by {}", why.evidence, why.root == "blocked" ? "probably held" : "held",
                     why.holder);
}

bool add_latencies(Report& report, const Tail& tail, const std::string& prefix) {
  Distribution times;
  for (const BigVector<Step>& instances : tail.instances.by_process) {
    for (const Step& instance : instances) times.add(instance.time.length());
  }
  const int64_t count = times.totals().count;
  report.set(prefix + "count", count);
  report.set(prefix + "slow_count", tail.slow_count);
  report.set(prefix + "median_ns", times.median());
  for (const size_t percent : {90, 95, 99})
    report.set(fmt::format("{}p{}_ns", prefix, percent), times.percentile(percent));
  report.set(prefix + "max_ns", times.max());
  if (count == 0) return false;
  const auto text = [](const Value& time) { return format_duration(std::get<int64_t>(time.data)); };
  report.say(fmt::format("{}: median {}, p90 {}, p99 {}, slowest {}.", counted(count, tail.instances.noun()),
                         text(times.median()), text(times.percentile(90)), text(times.percentile(99)),
                         text(times.max())),
             Style::kStrong);
  return true;
}

void add_tail_roots(Report& report, const Tail& tail) {
  constexpr size_t kMostRoots = 3;
  struct Root {
    const SlowInstance* slowest = nullptr;
    int64_t count = 0;
  };
  std::vector<Root> roots;
  for (const SlowInstance& slow : tail.slow) {
    auto root = std::ranges::find_if(roots, [&](const Root& one) {
      return one.slowest->why.title == slow.why.title &&
             (slow.why.root == kUnknownRoot || one.slowest->why.place.label == slow.why.place.label);
    });
    if (root == roots.end()) root = roots.insert(root, {&slow});
    ++root->count;
  }
  // The tail is a matter of the slowest, so many that are a little slow do not come first.
  for (size_t index = 0; index < std::min(roots.size(), kMostRoots); ++index) {
    const SlowInstance& slowest = *roots[index].slowest;
    report.add(
        {fmt::format("{} of {}{}: {}{}", counted(roots[index].count, tail.instances.noun()),
                     roots[index].count > 1 ? "up to " : "", format_duration(slowest.instance.time.length()),
                     slowest.why.title, slowest.why.root == kUnknownRoot ? "" : at_place(slowest.why)),
         {},
         index == 0 ? "Tail   " : "       ",
         index == 0 ? "see 'slowest'" : ""});
  }
}

void add_window_line(Report& report, const Tail& tail) {
  const std::vector<CaptureWindow>& windows = tail.windows;
  if (windows.empty()) return;
  const auto factor = [&](const CaptureWindow& window) {
    return window.slower_than ? share_of(window.median, windows[*window.slower_than].median) : 0;
  };
  const auto worst = std::ranges::max_element(windows, {}, factor);
  const std::string all = counted(std::ssize(windows), "window");
  if (!worst->slower_than) {
    const auto compared = std::ranges::count_if(windows, [](const CaptureWindow& window) {
      return window.instances >= static_cast<int64_t>(kFewestRepetitions);
    });
    return report.add(
        {compared < 2 ? fmt::format("{}, with too few whole {}s to compare them", all, tail.instances.noun())
                      : all + "; none is clearly slower than an earlier one",
         {},
         "Trend  "});
  }
  const auto slower =
      std::ranges::count_if(windows, [&](const CaptureWindow& window) { return factor(window) > 0; });
  report.add(
      {fmt::format("Window {} of {} is slower{}: the median {} takes {}, against {} in window {}. {}: {}{}.",
                   worst - windows.begin() + 1, windows.size(),
                   slower > 1 ? fmt::format(", like {}", counted(slower - 1, "other")) : "",
                   tail.instances.noun(), format_duration(worst->median),
                   format_duration(windows[*worst->slower_than].median), *worst->slower_than + 1,
                   worst->why.root == kUnknownRoot ? "The cause is not known" : "Why",
                   describe_evidence(worst->why), at_place(worst->why)),
       Style::kWarning, "Trend  "});
}

Table windows_table(const Run& run, const Tail& tail) {
  Table table{.key = "windows",
              .sentence = "The capture windows:",
              .columns = {{"window", "window", Unit::kCount},
                          {"start_ns", "at", Unit::kInstant},
                          {"duration_ns", "length", Unit::kNanoseconds},
                          {"count", fmt::format("{}s", tail.instances.noun()), Unit::kCount},
                          {"median_ns", "median", Unit::kNanoseconds},
                          {"max_ns", "slowest", Unit::kNanoseconds},
                          {"gpu_busy_share", "GPU busy", Unit::kShare},
                          {"slower_than", "slower than", Unit::kCount, true},
                          {"root", "root", Unit::kText, true},
                          {"where", ""},
                          {"evidence", ""}}};
  const Timeline& timeline = run.timeline();
  for (const CaptureWindow& window : tail.windows) {
    Time busy = 0;
    for (const Index gpu : timeline.working_gpus) busy += timeline.busy[gpu].overlap(window.time);
    const auto timed = [&](Time time) { return window.instances > 0 ? Value(time) : Value(); };
    table.rows.push_back({table.rows.size() + 1, window.time.start, window.time.length(), window.instances,
                          timed(window.median), timed(window.longest),
                          share_of(busy, window.time.length() * std::ssize(timeline.working_gpus)),
                          window.slower_than ? Value(*window.slower_than + 1) : Value(),
                          window.slower_than ? Value(window.why.root) : Value(),
                          known(window.why.place.label), known(describe_evidence(window.why))});
  }
  return table;
}

}  // namespace gpuinject::analyze
