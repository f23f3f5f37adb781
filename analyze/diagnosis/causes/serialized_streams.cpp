// Streams never overlap, because work on the legacy default stream stands between them.
#include <fmt/core.h>

#include <set>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

// The share of the GPU that an operation's blocks leave no room in. Copies have engines of their own.
double share_of_gpu(const Subject& subject, const Operation& operation) {
  if (!operation.is_kernel()) return 0;
  const int64_t multiprocessors = subject.device_of(operation).multiprocessors;
  const int64_t blocks = subject.trace.configs[operation.config].blocks();
  return multiprocessors <= 0 || blocks == 0 ? 1 : std::min(1.0, share_of(blocks, multiprocessors));
}

}  // namespace

std::optional<Suspect> find_serialized_streams(const Subject& subject) {
  const Process& process = subject.process;
  Change fix(process);
  Instances barriers;
  PlaceTally places(subject.places);
  std::set<Index> streams;
  double least_time = 0;
  const Operation* example = nullptr;
  subject.for_each_operation([&](Index index, const Operation& operation) {
    least_time += static_cast<double>(operation.duration()) * share_of_gpu(subject, operation);
    const Dependency& dependency = subject.replay.dependencies()[index];
    if (dependency.reason != Dependency::Reason::kLegacyStream) return;
    fix.edit_operation(index, Change::kFreeOfLegacyStream);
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

  Finding finding = barriers.finding(subject);
  finding.title =
      fmt::format("{} take turns, because of the legacy default stream", counted(streams.size(), "stream"));
  finding.evidence =
      fmt::format("{} on the default stream waits for all streams, and they for it: {}",
                  subject.trace.name_of(*example).short_name, counted(barriers.count(), "time"));
  finding.advice = "give that work a stream of its own, or create the streams with cudaStreamNonBlocking";
  finding.assumption = "the streams are independent, and kernels overlap as far as their grids leave room";
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = "its streams run one after another instead of together";
  return Suspect{
      std::move(finding), std::move(fix), subject.wall - static_cast<Time>(least_time), {"small_grid"}};
}

}  // namespace gpuinject::analyze
