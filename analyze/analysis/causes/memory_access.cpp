// A kernel fills the GPU with warps, yet is far from every peak, because its accesses are scattered.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_memory_access(const ProcessAnalysis& analysis) {
  // A library's gathers, sorts and sparse products are scattered by nature, but a tensor's strides are the
  // user's.
  const auto can_be_mended = [&](Index name) {
    const KernelFacts& facts = analysis.facts.of_kernel(name);
    const std::optional<KernelLimit>& limit = analysis.limits[name];
    return limit && limit->has_poor_access() &&
           (facts.library == nullptr || (facts.has(kOneOperator) && facts.role != Role::kLayoutChange));
  };
  Index worst = kNone;
  for (Index name = 0; name < analysis.time_by_name.size(); ++name) {
    if (can_be_mended(name) && (worst == kNone || analysis.time_by_name[name] > analysis.time_by_name[worst]))
      worst = name;
  }
  if (worst == kNone || share_of(analysis.time_by_name[worst], analysis.wall) < kLeastShareOfScatteredKernel)
    return {};

  const KernelLimit limit = analysis.limits[worst].value_or(KernelLimit{});
  const double factor =
      std::max({limit.memory(), limit.shares[schema::kInstructions], kLeastUseOfRoof}) / kReachableRoof;
  FasterWork work(analysis);
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    if (kernel.name == worst) work.add(index, factor);
  });
  const std::string& name = analysis.trace.operation_names[worst].short_name;
  Finding finding{
      .title = fmt::format("{} waits for scattered memory accesses", name),
      .evidence =
          fmt::format("{} at {} occupancy, yet {} of the memory's bandwidth and {} of the instruction rate; "
                      "SAXPY reaches about {} of that bandwidth",
                      format_duration(work.total() / work.count()),
                      format_share(limit.shares[schema::kWarps]), format_share(limit.memory()),
                      format_share(limit.shares[schema::kInstructions]), format_share(kReachableRoof)),
      .assumption =
          "its accesses can be put in order, which those of a gather or of contended atomics cannot",
      .reason = fmt::format("{} is far from every peak, because its memory accesses are scattered", name)};
  const bool is_operator = analysis.facts.of_kernel(worst).library != nullptr;
  return work.candidate(std::move(finding), {is_operator ? "memory_access.operator" : "", "memory_access"});
}

}  // namespace

Cause memory_access_cause() {
  return {.name = "memory_access", .in_process = find_memory_access, .preference = kFixOfAlgorithm};
}

}  // namespace gpuinject::analyze
