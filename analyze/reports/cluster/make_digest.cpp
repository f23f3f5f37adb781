#include "analyze/reports/cluster/make_digest.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyze/analysis/ranks/sample.h"
#include "analyze/analysis/run.h"
#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "analyze/model/completeness.h"
#include "analyze/model/each_call.h"
#include "analyze/model/reading/read_trace.h"
#include "analyze/model/select.h"
#include "analyze/reports/cluster/digest_file.h"
#include "analyze/sources/load_file.h"

namespace gpuinject::analyze {
namespace {

// Text that went through JSON is valid UTF-8. Making it so here gives the same answer with and without JSON.
std::string kept(const std::string& text) { return valid_utf8(text); }

void add_sketch(Sketches& sketches, const std::string& name, const Sketch& sketch) {
  if (sketch.untimed > 0 || !sketch.buckets.empty()) sketches[kept(name)].merge(sketch);
}

void add_sketches(const Trace& trace, Digest& digest) {
  std::vector<Sketch> operations(trace.operation_names.size());
  std::vector<Sketch> calls(trace.call_names.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      if (operation.selected) operations[operation.name].add(operation.duration());
    }
    for (const Operation& operation : process.untimed)
      operations[operation.name].untimed += operation.selected;
    for_each_selected_call(trace, process,
                           [&](const Call& call) { calls[process.site_of(call).name].add(call.duration()); });
  }
  for (size_t index = 0; index < operations.size(); ++index) {
    const OperationName& name = trace.operation_names[index];
    add_sketch(is_transfer(name.kind) ? digest.transfers : digest.kernels, name.name, operations[index]);
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    add_sketch(digest.calls, trace.call_names[index].name, calls[index]);
  }
}

uint32_t hash_of_operation_names(const Trace& trace, const Process& process) {
  std::vector<bool> seen(trace.operation_names.size());
  uint32_t sum = 0;
  for (const Operation& operation : process.operations) {
    if (!operation.selected || seen[operation.name]) continue;
    seen[operation.name] = true;
    sum += stable_hash(trace.name_of(operation).name);
  }
  return sum;
}

CollectiveDigest digest_collectives(const Ranks& ranks, Time start_unix_ns) {
  CollectiveDigest digest;
  for (const Collectives& all : ranks.collectives) {
    if (all.empty()) continue;
    digest.count += std::ssize(all);
    digest.total = capped_sum(digest.total, all.back().so_far.in_collectives);
    for (Collective& collective : digest.samples.emplace_back(sample_of(all))) {
      collective.start -= start_unix_ns;
      collective.end -= start_unix_ns;
    }
  }
  return digest;
}

FindingDigest digest_finding(const Finding& finding) {
  return {.cause = std::string(finding.cause->general_name()),
          .count = finding.count,
          .saving = finding.saving.value_or(kUnknown),
          .concerned = finding.concerned,
          .title = kept(finding.title),
          .where = finding.places.empty() ? "" : kept(finding.places[0].label),
          .advice = kept(finding.advice)};
}

// `trace` holds one process.
RankDigest digest_rank(const Trace& trace) {
  const Process& process = trace.processes[0];
  const Run run(trace);
  const Diagnosis& diagnosis = run.diagnosis();
  const Completeness completeness = check_completeness(trace);
  const Interval span = process.window.hull();
  RankDigest rank{.file = kept(process.file),
                  .run_id = kept(process.info.run_id),
                  .host = kept(process.info.host),
                  .pid = process.info.pid,
                  .rank = process.info.rank,
                  .start_unix_ns = std::clamp<Time>(trace.origin_unix_ns + span.start, 0, kForever),
                  .span = std::min(span.length(), kForever),
                  .complete = completeness.complete,
                  .verdict = std::string(verdict_name(diagnosis.verdict)),
                  .budgets = diagnosis.budgets,
                  .operations = std::count_if(process.operations.begin(), process.operations.end(),
                                              [](const Operation& operation) { return operation.selected; }),
                  .operation_names = hash_of_operation_names(trace, process),
                  .steps = static_cast<int64_t>(run.main_steps().all.size()),
                  .step_median = run.main_steps().median};
  rank.collectives = digest_collectives(run.ranks(), rank.start_unix_ns);
  for (const Index gpu : run.timeline().used_gpus) {
    if (!trace.gpus[gpu].properties.uuid.empty()) rank.gpus.push_back(kept(trace.gpus[gpu].properties.uuid));
  }
  for (const std::string& warning : completeness.warnings) rank.warnings.push_back(kept(warning));
  for (const Finding& finding : diagnosis.findings) rank.findings.push_back(digest_finding(finding));
  return rank;
}

Digest digest_trace(Trace trace) {
  Digest digest{.filter = kept(joined(trace.filter.words))};
  add_sketches(trace, digest);
  // Each process is diagnosed alone, as if it had a file of its own.
  std::vector<Process> processes = std::move(trace.processes);
  for (Process& process : processes) {
    if (process.window.empty() && !trace.filter.empty()) continue;
    trace.window = process.window;
    trace.processes.clear();
    trace.processes.push_back(std::move(process));
    digest.ranks.push_back(digest_rank(trace));
  }
  return digest;
}

Digest left_out(const std::string& sentence) { return {.left_out = {kept(sentence)}}; }

}  // namespace

Digest digest_of_file(const std::string& path, const Filter& filter) {
  if (is_digest_file(path)) {
    Digest digest = read_digest(path);
    if (filter.empty() || digest.ranks.empty() || digest.filter == kept(joined(filter.words))) return digest;
    return left_out(path + " is a digest, which cannot be filtered. Give the filter when you make it.");
  }
  Progress progress("Reading", kForever);
  const LoadedTrace loaded = load_file(path, progress);
  if (!loaded.file) return left_out(loaded.problem);
  try {
    // A digest keeps the times that were recorded.
    Trace trace = read_trace({.path = path, .files = {loaded.file}}, filter);
    apply_filter(trace);
    return digest_trace(std::move(trace));
  } catch (const UserError& error) {
    const std::string problem = error.what();
    return left_out(problem.starts_with(path) ? problem : fmt::format("{}: {}", path, problem));
  }
}

}  // namespace gpuinject::analyze
