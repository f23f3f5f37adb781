// Streams never overlap, because work on the legacy default stream stands between them.
#include <fmt/core.h>

#include <set>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_legacy(const Process& process, Index stream) {
  return process.streams[stream].kind == schema::StreamKind::kLegacyDefault;
}

std::optional<Candidate> find_serialized_streams(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  Edits fix(process);
  Instances barriers;
  PlaceTally places(analysis.places);
  std::set<Index> streams;
  Index last_barrier = kNone;

  std::string example;
  BigVector<Index> legacy_events;
  for (const SyncTarget& target : process.sync_targets) {
    if (target.records_event && is_legacy(process, target.stream)) legacy_events.push_back(target.call);
  }
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    const Dependency& dependency = analysis.replay.dependencies()[index];
    if (dependency.reason != Dependency::Reason::kLegacyStream) return;
    fix.edit_operation(index, Edits::kFreeOfLegacyStream);
    const Operation& before = process.operations[dependency.other];
    if (!is_legacy(process, operation.stream)) streams.insert(operation.stream);
    if (operation.call == kNone || before.end <= operation.issued || before.stream == operation.stream)
      return;
    Index barrier = operation.call;
    if (!is_legacy(process, operation.stream)) {
      // Between two other streams, only an event in the legacy one makes an order.
      const Index* next_event = std::ranges::lower_bound(legacy_events, operation.call);
      if (is_legacy(process, before.stream) || next_event == legacy_events.begin()) return;
      barrier = next_event[-1];
    }
    if (std::exchange(last_barrier, barrier) == barrier) return;
    barriers.add(before.interval());
    places.add_call(process, barrier, before.duration());
    example = barrier == operation.call ? analysis.trace.name_of(operation).short_name : "An event";
  });
  // With one stream beside the default one, the program may well rely on that order.
  if (example.empty() || streams.size() < 2) return {};

  Finding finding = barriers.finding(analysis);
  finding.title =
      fmt::format("{} take turns, because of the legacy default stream", counted(streams.size(), "stream"));
  finding.evidence = fmt::format("{} on the default stream waits for all streams, and they for it: {}",
                                 example, counted(barriers.count(), "time"));
  finding.advice = "give that work a stream of its own, or create the streams with cudaStreamNonBlocking";
  finding.assumption = "the streams are independent, and kernels overlap as far as their grids leave room";
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = "its streams run one after another instead of together";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause serialized_streams_cause() {
  return {.name = "serialized_streams",
          .in_process = find_serialized_streams,
          .preference = kSpecificFix,
          .explains = {"small_grid"}};
}

}  // namespace gpuinject::analyze
