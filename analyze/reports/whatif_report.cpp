#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/job.h"
#include "analyze/analysis/diagnosis/scenario.h"
#include "analyze/analysis/diagnosis/weigh.h"
#include "analyze/base/parallel.h"
#include "analyze/base/units.h"
#include "analyze/model/totals.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kKernelsTried = 3;

// `change_for` gives each process's change.
template <class ChangeFor>
Time job_saving(const Job& job, ChangeFor change_for) {
  std::vector<Time> savings(job.analyses().size());
  parallel_for(savings.size(), [&](size_t index) {
    const ProcessAnalysis& analysis = *job.analyses()[index];
    const ScenarioChange edit = change_for(analysis);
    savings[index] = analysis.wall - analysis.replay.run(analysis.main_part, edit.change);
  });
  return job.saving(savings);
}

std::pair<std::string, std::string> name_of_piece(const ProcessAnalysis& analysis, const PathPiece& piece) {
  const Process& process = analysis.process;
  if (piece.kind == PathPiece::Kind::kOperation)
    return {"GPU work", analysis.trace.name_of(process.operations[piece.index]).short_name};
  if (piece.kind == PathPiece::Kind::kFullGpu) return {"GPU work", "other work, on a full GPU"};
  if (piece.kind == PathPiece::Kind::kLatency) return {"latency", "before GPU work starts"};
  if (piece.kind == PathPiece::Kind::kCall)
    return {"call", analysis.trace.name_of(process, process.calls[piece.index]).name};
  if (piece.time < kShortHostGap) return {"host", "between calls"};
  if (piece.index == kNone) return {"host", "outside CUDA"};
  const Call& next = process.calls[piece.index];
  const Thread& thread = process.threads[process.thread_of(next)];
  const Index range = thread.range_at(next.start - piece.time / 2);
  return {"host", range == kNone ? "outside CUDA"
                                 : "outside CUDA, in range " +
                                       analysis.trace.range_names[thread.ranges[range].name].name};
}

void add_critical_path(Report& report, const ProcessAnalysis& analysis, const Edits& change, bool changed) {
  std::map<std::pair<std::string, std::string>, Totals> parts;
  const Time length = analysis.replay.run(analysis.main_part, change, [&](const PathPiece& piece) {
    parts[name_of_piece(analysis, piece)].add(piece.time);
  });
  const std::string whose = analysis.trace.processes.size() > 1 ? " of " + analysis.process.label() : "";
  Table& table = report.add(
      Table{.key = "critical_path",
            .sentence = fmt::format("The critical path{}{}. Only what is on it sets the time:", whose,
                                    changed ? " after the change" : ""),
            .columns = {{"kind", "kind"},
                        {"name", "what"},
                        {"count", "times", Unit::kCount},
                        {"total_ns", "time", Unit::kNanoseconds},
                        {"share", "share", Unit::kShare},
                        {"", "", Unit::kBar, true}},
            .text_rows = 10});
  std::vector<std::pair<std::pair<std::string, std::string>, Totals>> ranked(parts.begin(), parts.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& left, const auto& right) {
    return left.second.total > right.second.total;
  });
  for (const auto& [name, part] : ranked) {
    table.rows.push_back({name.first, name.second, part.count, part.total, share_of(part.total, length),
                          share_of(part.total, length)});
  }
}

std::vector<std::pair<std::string, Time>> try_usual_changes(const Trace& trace, const Job& job) {
  std::vector<std::pair<std::string, Time>> tried;
  for (const Cause& cause : causes()) {
    const Time saving = job_saving(job, [&](const ProcessAnalysis& analysis) {
      std::optional<Candidate> candidate = candidate_of(cause, analysis);
      return candidate && candidate->fix ? ScenarioChange{std::move(*candidate->fix)}
                                         : ScenarioChange{Edits(analysis.process)};
    });
    if (share_of(saving, job.main_part().length()) >= kSmallestShare)
      tried.emplace_back(fmt::format("--fix {}", cause.name), saving);
  }
  tried.emplace_back("--no-waits", job_saving(job, [](const ProcessAnalysis& analysis) {
                       return apply_scenario({.no_waits = true}, analysis);
                     }));
  const std::vector<Totals> operations = operation_totals(trace);
  for (const Totals& top : std::span(operations).first(std::min(operations.size(), kKernelsTried))) {
    const Time saving = job_saving(job, [&](const ProcessAnalysis& analysis) {
      ScenarioChange edit{Edits(analysis.process)};
      analysis.for_each_operation([&](Index index, const Operation& operation) {
        if (operation.name == top.name) edit.change.scale_operation(index, 0.5);
      });
      return edit;
    });
    tried.emplace_back(trace.operation_names[top.name].short_name + " twice as fast", saving);
  }
  std::stable_sort(tried.begin(), tried.end(),
                   [](const auto& left, const auto& right) { return left.second > right.second; });
  return tried;
}

}  // namespace

Report whatif_report(const Run& run, const Scenario& scenario) {
  const Trace& trace = run.trace;
  Report report = start_report(trace);
  const Job job(run);
  const Time wall = trace.wall();
  const Time replay_error = job_saving(
      job, [](const ProcessAnalysis& analysis) { return ScenarioChange{Edits(analysis.process)}; });
  const Time saving = scenario.empty() ? replay_error : job_saving(job, [&](const ProcessAnalysis& analysis) {
    return apply_scenario(scenario, analysis);
  });
  report.set("measured_ns", wall);
  report.set("replayed_ns", wall - replay_error);
  report.set("predicted_ns", wall - saving);
  report.set("saving_ns", saving);
  report.say(scenario.empty() ? fmt::format("Measured, the program took {}; replayed unchanged, {}.",
                                            format_duration(wall), format_duration(wall - replay_error))
                              : fmt::format("It would take about {} instead of {}: {} {} ({}).",
                                            format_duration(wall - saving), format_duration(wall),
                                            format_duration(std::abs(saving)), saving < 0 ? "more" : "less",
                                            format_share(share_of(std::abs(saving), wall))),
             Style::kStrong);
  if (const Time kept = wall - job.main_part().length(); kept > 0) {
    report.say(fmt::format("Start-up, shut-down and what was not recorded, {}, stay as they are.",
                           format_duration(kept)));
  }
  Table& table = report.add(Table{.sentence = "Each of these changes alone:",
                                  .columns = {{"change", "change"},
                                              {"predicted_ns", "would take", Unit::kNanoseconds},
                                              {"saving_ns", "saves", Unit::kNanoseconds},
                                              {"share", "share", Unit::kShare}},
                                  .text_rows = scenario.empty() ? Table{}.text_rows : 0});
  const auto add_row = [&](const std::string& change, Time saved) {
    table.rows.push_back({change, wall - saved, saved, share_of(saved, wall)});
  };
  if (trace.processes.empty()) return report;
  const ProcessAnalysis& main = *job.analyses()[run.main_process()];
  const ScenarioChange edit = apply_scenario(scenario, main);
  if (scenario.empty()) {
    for (const auto& [change, saved] : try_usual_changes(trace, job)) add_row(change, saved);
  } else {
    std::string all;
    for (const std::string& assumption : edit.assumptions) {
      report.add({assumption, Style::kFaint, all.empty() ? "if  " : "and "});
      all += (all.empty() ? "" : "; ") + assumption;
    }
    add_row(all, saving);
  }
  add_critical_path(report, main, edit.change, !scenario.empty());
  return report;
}

}  // namespace gpuinject::analyze
