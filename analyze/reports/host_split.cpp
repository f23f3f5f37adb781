#include "analyze/reports/host_split.h"

#include <map>

#include "analyze/base/units.h"

namespace gpuinject::analyze {

std::vector<HostPart> split_host_time(const Run& run, const IntervalSet& time) {
  if (run.trace.processes.empty()) return {};
  std::map<Why, Time> sums;
  for (const HostSpan& span : run.host_spans()[run.main_process()].all)
    sums[span.why] += time.overlap(span.time);
  std::vector<HostPart> parts = {{{"no_core", "without a core, in calls too"}}};
  const Process& process = run.trace.processes[run.main_process()];
  for (const CoreWait& wait : process.core_waits) {
    const Time lost = time_lost(wait, process, run.timeline().processes[run.main_process()]);
    parts[0].time +=
        static_cast<Time>(share_of(time.overlap(wait.time), wait.time.length()) * static_cast<double>(lost));
  }
  for (const auto& [why, sum] : sums) parts.push_back({name_of(why), sum});
  std::erase_if(parts, [](const HostPart& part) { return part.time == 0; });
  std::ranges::stable_sort(parts, std::greater(), &HostPart::time);
  return parts;
}

bool is_telling(const std::vector<HostPart>& parts, Time whole) {
  return std::ranges::any_of(parts, [&](const HostPart& part) {
    return part.name.key != name_of(Why::kRunning).key && share_of(part.time, whole) >= kSmallestShare;
  });
}

Table host_split_table(const std::vector<HostPart>& parts, Time whole) {
  Table table{.key = "host_states",
              .sentence = "Why the host was outside CUDA, as far as samples and ranges tell:",
              .columns = {{"state", ""},
                          {"", "the host was"},
                          {"time_ns", "time", Unit::kNanoseconds},
                          {"share", "share", Unit::kShare}},
              .cut_by_top = false};
  for (const HostPart& part : parts)
    table.rows.push_back({part.name.key, part.name.title, part.time, share_of(part.time, whole)});
  if (!is_telling(parts, whole)) table.text_rows = 0;
  return table;
}

}  // namespace gpuinject::analyze
