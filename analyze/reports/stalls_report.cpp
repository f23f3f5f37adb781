#include <fmt/core.h>

#include <map>

#include "analyze/base/units.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

// The names of a stall's calls, each once, with the kind of wait that each was.
using Signature = std::vector<std::pair<Index, WaitKind>>;

struct StallGroup {
  PlaceTally places;
  int64_t count = 0;
  int64_t calls = 0;
  Time waited = 0;
  Time longest = 0;
  Time gpu_work = 0;
  Time idle = 0;
  std::map<Index, Time> waited_for;
};

std::map<Signature, StallGroup> group_stalls(const Trace& trace, const Timeline& timeline,
                                             const Places& places) {
  std::map<Signature, StallGroup> groups;
  Signature signature;
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const Waits& waits = timeline.processes[index].waits;
    for (const Stall& stall : timeline.processes[index].stalls) {
      if (!is_selected(trace, process, stall)) continue;
      signature.clear();
      int64_t calls = 0;
      for_each_wait(waits, stall, [&](const Wait& wait) {
        const std::pair part(process.site_of(process.calls[wait.call]).name, wait.kind);
        if (std::find(signature.begin(), signature.end(), part) == signature.end()) signature.push_back(part);
        calls += wait.calls;
      });
      StallGroup& group = groups.try_emplace(signature, StallGroup{PlaceTally(places)}).first->second;
      ++group.count;
      group.calls += calls;
      group.waited += stall.waited;
      group.longest = std::max(group.longest, stall.waited);
      group.gpu_work += stall.gpu_work;
      group.idle += stall.idle_after;
      if (stall.awaited != kNone) group.waited_for[process.operations[stall.awaited].name] += stall.waited;
      group.places.add_stall(process, waits, stall, stall.idle_after);
    }
  }
  return groups;
}

std::string calls_of(const Trace& trace, const Signature& signature) {
  std::string text;
  for (const auto& part : signature) text += (text.empty() ? "" : " → ") + trace.call_names[part.first].name;
  return text;
}

// A hidden wait is the news, so it names the group if there is one.
std::string_view kind_of(const Signature& signature) {
  WaitKind kind = WaitKind::kExplicit;
  for (const auto& part : signature) kind = std::max(kind, part.second);
  return wait_kind_name(kind);
}

Value mostly_waited_for(const Trace& trace, const StallGroup& group) {
  const auto most =
      std::max_element(group.waited_for.begin(), group.waited_for.end(),
                       [](const auto& left, const auto& right) { return left.second < right.second; });
  return most == group.waited_for.end() ? Value() : Value(trace.operation_names[most->first].short_name);
}

}  // namespace

Report stalls_report(const Run& run, bool whole_stacks) {
  const Trace& trace = run.trace;
  const Timeline& timeline = run.timeline();
  const Places& places = run.places();
  const std::map<Signature, StallGroup> groups = group_stalls(trace, timeline, places);
  std::vector<const std::pair<const Signature, StallGroup>*> ranked;
  int64_t count = 0;
  Time waited = 0;
  Time idle = 0;
  for (const auto& entry : groups) {
    ranked.push_back(&entry);
    count += entry.second.count;
    waited += entry.second.waited;
    idle += entry.second.idle;
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto* left, const auto* right) {
    return std::pair(left->second.idle, left->second.waited) >
           std::pair(right->second.idle, right->second.waited);
  });

  Report report = start_report(trace);
  report.set("stalls", count);
  report.set("waited_ns", waited);
  report.set("idle_ns", idle);
  report.say(
      count == 0
          ? "The host never waited for the GPU."
          : fmt::format("The host waited for the GPU {}, {} in all. A wait costs only the GPU idle time that "
                        "follows from it: {} of {}.",
                        counted(count, "time"), format_duration(waited), format_duration(idle),
                        format_duration(trace.wall())));
  Table& table = report.add(Table{.columns = {{"name", "calls that waited"},
                                              {"kind", "kind", Unit::kPlain},
                                              {"count", "count", Unit::kCount},
                                              {"calls", "", Unit::kCount},
                                              {"waited_ns", "waited", Unit::kNanoseconds},
                                              {"gpu_work_ns", "GPU work", Unit::kNanoseconds},
                                              {"idle_ns", "then idle", Unit::kNanoseconds},
                                              {"waited_for", "mostly for", Unit::kText, true},
                                              {"max_ns", "longest", Unit::kNanoseconds, true},
                                              {"where", ""}}});
  PlaceRows place_rows(trace, "calls that waited", "then idle");
  for (const auto* entry : ranked) {
    const auto& [signature, group] = *entry;
    const std::vector<Place> where = group.places.places();
    table.rows.push_back({calls_of(trace, signature), kind_of(signature), group.count, group.calls,
                          group.waited, group.gpu_work, group.idle, mostly_waited_for(trace, group),
                          group.longest, first_place(where)});
    place_rows.add(calls_of(trace, signature), where);
  }
  place_rows.add_to(report, "Where the program waits:", whole_stacks);
  return report;
}

}  // namespace gpuinject::analyze
