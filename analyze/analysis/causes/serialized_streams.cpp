// Streams never overlap, because work on the legacy default stream stands between them.
#include <fmt/core.h>

#include <set>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_serialized_streams(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  Edits fix(process);
  Instances barriers;
  PlaceTally places(analysis.places);
  std::set<Index> streams;

  const Operation* example = nullptr;
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    const Dependency& dependency = analysis.replay.dependencies()[index];
    if (dependency.reason != Dependency::Reason::kLegacyStream) return;
    fix.edit_operation(index, Edits::kFreeOfLegacyStream);
    const Operation& before = process.operations[dependency.other];
    if (process.streams[operation.stream].kind != schema::StreamKind::kLegacyDefault) {
      streams.insert(operation.stream);
    } else if (before.end > operation.issued && operation.call != kNone) {
      barriers.add(before.interval());
      places.add_call(process, operation.call, before.duration());
      example = &operation;
    }
  });
  // With one stream beside the default one, the program may well rely on that order.
  if (example == nullptr || streams.size() < 2) return {};

  Finding finding = barriers.finding(analysis);
  finding.title =
      fmt::format("{} take turns, because of the legacy default stream", counted(streams.size(), "stream"));
  finding.evidence =
      fmt::format("{} on the default stream waits for all streams, and they for it: {}",
                  analysis.trace.name_of(*example).short_name, counted(barriers.count(), "time"));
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
