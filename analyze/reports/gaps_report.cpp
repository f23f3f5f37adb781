#include <fmt/core.h>

#include <array>

#include "analyze/analysis/timeline/gaps.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"
#include "analyze/reports/host_split.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

struct Activity {
  const char* key;
  const char* title;
  Time Gap::*time;
};

constexpr Activity kActivities[] = {{"waiting", "waiting", &Gap::waiting},
                                    {"launching", "launching", &Gap::launching},
                                    {"other_calls", "other call", &Gap::other_calls},
                                    {"outside_cuda", "outside CUDA", &Gap::outside_cuda},
                                    {"tracer", "tracer", &Gap::tracer}};
constexpr const char* kLengthClasses[] = {"under 10 µs",  "10 to 100 µs", "0.1 to 1 ms", "1 to 10 ms",
                                          "10 to 100 ms", "0.1 to 1 s",   "over 1 s"};
constexpr size_t kLongestKept = 100;

struct Sum {
  int64_t count = 0;
  Time idle = 0;
  Gap parts;

  void add(const Gap& gap) {
    ++count;
    idle += gap.time.length();
    for (const Activity& activity : kActivities) parts.*activity.time += gap.*activity.time;
  }
};

size_t length_class(Time length) {
  size_t index = 0;
  for (Time limit = 10 * kMicrosecond; length >= limit && index + 1 < std::size(kLengthClasses); limit *= 10)
    ++index;
  return index;
}

bool longer(const Gap& left, const Gap& right) {
  return std::pair(left.time.length(), right.time.start) > std::pair(right.time.length(), left.time.start);
}

// Each stretch outside CUDA is placed by its ranges and samples; the rest of a gap by the call that ends it.
class GapPlaces {
 public:
  explicit GapPlaces(const Run& run)
      : trace_(run.trace), spans_(run.host_spans()), outside_(run.places()), ending_(run.places()) {
    for (const ProcessTimeline& process : run.timeline().processes)
      outside_cuda_.push_back(outside_cuda(process, trace_.window));
  }

  void add(const Gap& gap) {
    const Process& process = trace_.processes[gap.process];
    Time rest = gap.time.length();
    const IntervalSet& outside = outside_cuda_[gap.process];
    if (gap.outside_cuda >= kShortHostGap && !process.threads.empty()) {
      for (const Interval* stretch = outside.first_ending_after(gap.time.start);
           stretch != outside.end() && stretch->start < gap.time.end; ++stretch) {
        if (stretch->length() < kShortHostGap) continue;
        const Interval idle{std::max(stretch->start, gap.time.start), std::min(stretch->end, gap.time.end)};
        const HostContext context = host_context(process, *stretch);
        outside_.add_host_time(process, spans_[gap.process].thread_in(idle).value_or(context.thread), idle,
                               context.call_before, context.call_after);
        rest -= idle.length();
      }
    }
    const Index call = gap.next_operation == kNone ? kNone : process.operations[gap.next_operation].call;
    if (call != kNone) ending_.add_call(process, call, rest);
  }

  void add_to(Report& report, bool whole_stacks) const {
    PlaceRows rows(trace_, "the host was", "GPU idle");
    rows.add("outside CUDA", outside_.places());
    rows.add("about to launch", ending_.places());
    rows.add_to(report, "Where the host was:", whole_stacks);
  }

 private:
  const Trace& trace_;
  const std::vector<HostSpans>& spans_;
  PlaceTally outside_;
  PlaceTally ending_;
  std::vector<IntervalSet> outside_cuda_;
};

void add_activities(Report& report, const Sum& all) {
  Table& table = report.add(Table{.columns = {{"activity", ""},
                                              {"", "the host was"},
                                              {"idle_ns", "GPU idle", Unit::kNanoseconds},
                                              {"share", "share", Unit::kShare},
                                              {"", "", Unit::kBar, true}},
                                  .cut_by_top = false});
  std::vector<Activity> ranked(std::begin(kActivities), std::end(kActivities));
  std::stable_sort(ranked.begin(), ranked.end(), [&](const Activity& left, const Activity& right) {
    return all.parts.*left.time > all.parts.*right.time;
  });
  for (const Activity& activity : ranked) {
    const Time time = all.parts.*activity.time;
    table.rows.push_back(
        {activity.key, activity.title, time, share_of(time, all.idle), share_of(time, all.idle)});
  }
}

Table& add_split_table(Report& report, Table table) {
  for (const Activity& activity : kActivities)
    table.columns.push_back({fmt::format("{}_ns", activity.key), activity.title, Unit::kNanoseconds, true});
  return report.add(std::move(table));
}

Row with_split(Row row, const Gap& gap) {
  for (const Activity& activity : kActivities) row.emplace_back(gap.*activity.time);
  return row;
}

}  // namespace

Report gaps_report(const Run& run, bool whole_stacks) {
  const Trace& trace = run.trace;
  const Timeline& timeline = run.timeline();
  Sum all;
  std::array<Sum, std::size(kLengthClasses)> by_length;
  std::vector<Gap> longest;
  GapPlaces places(run);
  BigVector<Interval> idle;
  for_each_gap(trace, timeline, [&](const Gap& gap) {
    all.add(gap);
    by_length[length_class(gap.time.length())].add(gap);
    places.add(gap);
    if (gap.outside_cuda > 0 && gap.process == run.main_process()) idle.push_back(gap.time);
    if (longest.size() == kLongestKept && !longer(gap, longest.back())) return;
    longest.insert(std::upper_bound(longest.begin(), longest.end(), gap, longer), gap);
    longest.resize(std::min(longest.size(), kLongestKept));
  });

  Report report = start_report(trace);
  const auto gpus = static_cast<int64_t>(timeline.used_gpus.size());
  Time recorded = 0;
  for (const Index gpu : timeline.used_gpus) recorded += (trace.window - timeline.unrecorded[gpu]).length();
  report.set("gaps", all.count);
  report.set("idle_ns", all.idle);
  report.set("gpus", gpus);
  report.say(gpus == 0 ? "No GPU did any work, so there are no gaps in it."
                       : fmt::format("{} idle for {}, {} of the time, in {}.",
                                     gpus == 1 ? "The GPU was" : fmt::format("Together, {} GPUs were", gpus),
                                     format_duration(all.idle), format_share(share_of(all.idle, recorded)),
                                     counted(all.count, "gap")));
  add_activities(report, all);
  report.add(host_split_table(split_host_time(run, IntervalSet::union_of(std::move(idle))), all.idle));
  Table& lengths = add_split_table(report, {.key = "lengths",
                                            .sentence = "By the length of the gap:",
                                            .columns = {{"length", "length"},
                                                        {"count", "gaps", Unit::kCount},
                                                        {"idle_ns", "GPU idle", Unit::kNanoseconds}},
                                            .cut_by_top = false});
  for (size_t index = 0; index < by_length.size(); ++index) {
    const Sum& sum = by_length[index];
    if (sum.count > 0)
      lengths.rows.push_back(with_split({kLengthClasses[index], sum.count, sum.idle}, sum.parts));
  }
  places.add_to(report, whole_stacks);
  Table& listed =
      add_split_table(report, {.key = "longest",
                               .sentence = "The longest gaps:",
                               .columns = {{"start_ns", "at", Unit::kInstant},
                                           {"duration_ns", "length", Unit::kNanoseconds},
                                           {"next", "ended by"},
                                           {"pid", trace.processes.size() > 1 ? "pid" : "", Unit::kPlain},
                                           {"device", gpus > 1 ? "GPU" : "", Unit::kPlain}},
                               .text_rows = 5});
  for (const Gap& gap : longest) {
    const Process& process = trace.processes[gap.process];
    const Value next = gap.next_operation == kNone
                           ? Value()
                           : Value(trace.name_of(process.operations[gap.next_operation]).short_name);
    listed.rows.push_back(with_split(
        {gap.time.start, gap.time.length(), next, process.info.pid, trace.gpus[gap.gpu].properties.device},
        gap));
  }
  return report;
}

}  // namespace gpuinject::analyze
