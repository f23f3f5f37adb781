#include <fmt/core.h>

#include <map>

#include "analyze/analysis/operators/messages.h"
#include "analyze/analysis/timeline/counters.h"
#include "analyze/base/parallel.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kRanksShown = 16;

struct RankTimes {
  Time wall = 0;
  Time busy = 0;
  Time unrecorded = 0;
  Time compute = 0;
  Time communication = 0;
  Time hidden = 0;
  int64_t kernels = 0;
  int64_t deepest_queue = 0;
  double mean_queue = 0;
};

void measure_queue(const Process& process, int64_t device, RankTimes& times) {
  OverlapCursor window(process.window);
  Time since = -kForever;
  int64_t depth = 0;
  double area = 0;
  for_each_queue_depth(process, [&](int64_t changed, Time time, int64_t new_depth) {
    if (changed != device) return;
    const Time held = window.overlap({since, time});
    area += static_cast<double>(held) * static_cast<double>(depth);
    if (held > 0) times.deepest_queue = std::max(times.deepest_queue, depth);
    since = time;
    depth = new_depth;
  });
  times.mean_queue = times.wall > 0 ? area / static_cast<double>(times.wall) : 0;
}

RankTimes measure(const Trace& trace, const Rank& rank) {
  const Process& process = trace.processes[rank.process];
  RankTimes times{.wall = process.window.length()};
  BigVector<Interval> computing;
  BigVector<Interval> communicating;
  BigVector<Interval> copying;
  for (const Operation& operation : process.operations) {
    if (process.streams[operation.stream].device != rank.device) continue;
    times.kernels += operation.selected && operation.is_kernel() ? 1 : 0;
    // The window cuts work that began before it, but only a name can take work out.
    if (!trace.filter.kernel.empty() && !operation.selected) continue;
    (is_transfer(operation.kind)             ? copying
     : trace.name_of(operation).communicates ? communicating
                                             : computing)
        .push_back(operation.interval());
  }
  const IntervalSet compute = IntervalSet::union_of(std::move(computing)) & process.window;
  const IntervalSet communication = IntervalSet::union_of(std::move(communicating)) & process.window;
  const IntervalSet busy =
      compute | communication | (IntervalSet::union_of(std::move(copying)) & process.window);
  times.busy = busy.length();
  times.unrecorded = ((process.holes & process.window) - busy).length();
  times.compute = compute.length();
  times.communication = communication.length();
  times.hidden = (compute & communication).length();
  measure_queue(process, rank.device, times);
  return times;
}

Table ranks_table(const Trace& trace, const std::vector<Rank>& ranks, const CollectiveMatch& match) {
  std::vector<RankTimes> all(ranks.size());
  parallel_for(ranks.size(), [&](size_t index) { all[index] = measure(trace, ranks[index]); });
  Table table{
      .sentence =
          "Each GPU's time. Communication is hidden while another kernel runs, and exposed otherwise:",
      .columns = {{"name", "process"},
                  {"pid", ""},
                  {"rank", ""},
                  {"host", ""},
                  {"device", "GPU", Unit::kPlain},
                  {"gpu", ""},
                  {"wall_ns", ""},
                  {"busy_ns", "busy", Unit::kNanoseconds},
                  {"busy_share", "share", Unit::kShare},
                  {"idle_ns", ""},
                  {"unrecorded_ns", ""},
                  {"compute_ns", "compute", Unit::kNanoseconds},
                  {"communication_ns", ""},
                  {"hidden_ns", "hidden", Unit::kNanoseconds},
                  {"exposed_ns", "exposed", Unit::kNanoseconds},
                  {"queue_depth_mean", "queue", Unit::kCount},
                  {"queue_depth_max", "at most", Unit::kCount, true},
                  {"kernels", "kernels", Unit::kCount, true},
                  {"late_ns", ""}},
      .text_rows = kRanksShown};
  for (Index index = 0; index < ranks.size(); ++index) {
    const schema::Process& info = trace.processes[ranks[index].process].info;
    const RankTimes& times = all[index];
    table.rows.push_back({trace.processes[ranks[index].process].label(), info.pid, known(info.rank),
                          known(info.host), ranks[index].device,
                          known(trace.gpus[ranks[index].gpu].properties.name), times.wall, times.busy,
                          share_of(times.busy, times.wall), times.wall - times.busy - times.unrecorded,
                          times.unrecorded, times.compute, times.communication, times.hidden,
                          times.communication - times.hidden, times.mean_queue, times.deepest_queue,
                          times.kernels, match.ranks[index].matched > 0 ? match.ranks[index].late : Value()});
  }
  return table;
}

Table arrivals_table(const Trace& trace, const Ranks& compared) {
  const std::vector<Rank>& ranks = compared.all;
  const std::vector<Collectives>& lists = compared.collectives;
  const CollectiveMatch& match = compared.match;
  std::vector<Index> order;
  for (Index rank = 0; rank < ranks.size(); ++rank) {
    if (!match.meetings.empty() && !lists[rank].empty()) order.push_back(rank);
  }
  std::stable_sort(order.begin(), order.end(), [&](Index left, Index right) {
    return std::pair(compared.paces[left].slow, match.ranks[left].late) >
           std::pair(compared.paces[right].slow, match.ranks[right].late);
  });
  Table table{.key = "arrivals",
              .sentence = "Who comes late to collectives, and who waits in them for the last rank:",
              .columns = {{"name", "process"},
                          {"pid", ""},
                          {"rank", ""},
                          {"device", ""},
                          {"collectives", "collectives", Unit::kCount},
                          {"matched", "matched", Unit::kCount},
                          {"times_last", "last in", Unit::kCount},
                          {"late_ns", "late by", Unit::kNanoseconds},
                          {"waited_ns", "waited", Unit::kNanoseconds},
                          {"held_up_ns", ""},
                          {"clock_offset_ns", "clock ahead", Unit::kNanoseconds, true},
                          {"slow", ""}},
              .text_rows = kRanksShown};
  for (const Index rank : order) {
    const schema::Process& info = trace.processes[ranks[rank].process].info;
    const Lateness& lateness = match.ranks[rank];

    table.rows.push_back(
        {ranks[rank].label, info.pid, known(info.rank), ranks[rank].device, lists[rank].size(),
         lateness.matched, lateness.times_last, lateness.late, lateness.waited, lateness.held_up,
         lateness.matched > 0 ? match.clocks[rank].ahead : Value(), compared.paces[rank].slow});
  }
  return table;
}

Table messages_table(const Trace& trace) {
  constexpr size_t kMessagesShown = 8;
  Table table{.key = "messages",
              .sentence =
                  "Collectives by size. The time is the median of the rank that waits least; the bus rate is "
                  "what each link carries:",
              .columns = {{"collective", "collective"},
                          {"bytes", "size", Unit::kBytes},
                          {"ranks", "ranks", Unit::kPlain},
                          {"calls", "calls", Unit::kCount},
                          {"total_ns", "total", Unit::kNanoseconds},
                          {"median_ns", "each", Unit::kNanoseconds},
                          {"bytes_per_second", "rate", Unit::kBytesPerSecond},
                          {"bus_bytes_per_second", "bus rate", Unit::kBytesPerSecond},
                          {"communicator", ""}},
              .text_rows = kMessagesShown};
  for (const Messages& one : messages_of(trace)) {
    table.rows.push_back({known(one.collective), one.bytes, known(one.ranks), one.calls, one.total,
                          one.typical, one.bytes_per_second(), one.bus_bytes_per_second(),
                          one.communicator == kUnknown
                              ? Value()
                              : fmt::format("{:x}", static_cast<uint64_t>(one.communicator))});
  }
  return table;
}

std::string about_lateness(const Ranks& ranks) {
  const CollectiveMatch& match = ranks.match;
  const std::vector<Collectives>& lists = ranks.collectives;
  const auto communicating =
      std::count_if(lists.begin(), lists.end(), [](const Collectives& list) { return !list.empty(); });
  if (communicating == 0) return "No collective ran, so no rank waits for another on the GPU.";
  if (communicating == 1)
    return "Only one rank's collectives are here. To see who comes late, open a folder with the traces of "
           "all ranks.";
  if (match.meetings.empty())
    return "The ranks' collectives do not end together, so they cannot be matched and nothing says who comes "
           "late.";
  if (ranks.slow.empty())
    return fmt::format("No rank is consistently late in {}.",
                       counted(std::ssize(match.meetings), "collective"));
  const Lateness& lateness = match.ranks[ranks.slow[0]];
  return fmt::format("The one that comes late is {}: it is last in {} of {}, and behind by {} in all.{}",
                     ranks.all[ranks.slow[0]].label, format_count(lateness.times_last),
                     counted(lateness.matched, "collective"), format_duration(lateness.late),
                     ranks.slow.size() > 1 ? fmt::format(" {} late too.", counted(std::ssize(ranks.slow) - 1,
                                                                                  "other is", "others are"))
                                           : "");
}

}  // namespace

Report ranks_report(const Run& run) {
  const Trace& trace = run.trace;
  const Ranks& compared = run.ranks();
  const std::vector<Rank>& ranks = compared.all;
  const CollectiveMatch& match = compared.match;
  std::map<Index, int> users;
  std::map<Index, int> processes;
  for (const Rank& rank : ranks) {
    ++users[rank.gpu];
    ++processes[rank.process];
  }
  Report report = start_report(trace);
  // A rank that is alone has none to be matched with.
  report.set("collectives", ranks.size() == 1 ? compared.collectives[0].size() : match.meetings.size());
  report.set("late_rank", compared.slow.empty() ? Value() : ranks[compared.slow[0]].label);
  if (ranks.empty()) {
    report.warnings.push_back(why_no_kernels(trace));
  } else {
    report.say(fmt::format("{} used {}{}. {}", counted(std::ssize(processes), "process", "processes"),
                           counted(std::ssize(users), "GPU"),
                           users.size() < ranks.size() ? ", so that they take turns on one" : "",
                           about_lateness(compared)));
  }
  report.add(ranks_table(trace, ranks, match));
  report.add(arrivals_table(trace, compared));
  report.add(messages_table(trace));
  if (!ranks.empty() && processes.size() < trace.processes.size()) {
    report.say(
        fmt::format("Not listed, since they ran nothing on a GPU: {}.",
                    counted(std::ssize(trace.processes) - std::ssize(processes), "process", "processes")),
        Style::kFaint);
  }
  return report;
}

}  // namespace gpuinject::analyze
