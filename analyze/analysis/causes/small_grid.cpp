// A long kernel has far fewer blocks than the GPU has multiprocessors, and runs alone.
#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// Collectives use few blocks on purpose, and a green context has only a part of the GPU.
bool is_small(const ProcessAnalysis& analysis, const Operation& operation) {
  return operation.is_kernel() && operation.duration() >= kLongKernel &&
         !analysis.trace.name_of(operation).communicates &&
         analysis.trace.share_of_gpu(analysis.process, operation) <= kMostOfGpuUsed &&
         analysis.trace.configs[operation.config].blocks() <
             analysis.trace.multiprocessors_for(analysis.process, operation) / 2;
}

std::optional<Candidate> find_small_grid(const ProcessAnalysis& analysis) {
  std::map<Index, Time> time_by_name;
  BigVector<Interval> small;
  double used = 0;
  analysis.for_each_operation([&](Index, const Operation& kernel) {
    if (!is_small(analysis, kernel)) return;
    time_by_name[kernel.name] += kernel.duration();
    small.push_back(kernel.interval());
    used += static_cast<double>(kernel.duration()) * analysis.trace.share_of_gpu(analysis.process, kernel);
  });
  const IntervalSet running = IntervalSet::union_of(std::move(small));
  // Many small grids side by side fill the GPU as well as one large one.
  if (share_of(running.length(), analysis.wall) < kSmallGridShare ||
      used > kMostOfGpuUsed * static_cast<double>(running.length()))
    return {};

  const Index name =
      std::max_element(time_by_name.begin(), time_by_name.end(), [](const auto& left, const auto& right) {
        return left.second < right.second;
      })->first;
  BigVector<Interval> others;
  Instances kernels;
  PlaceTally places(analysis.places);
  const Operation* longest = nullptr;
  analysis.for_each_operation([&](Index, const Operation& kernel) {
    if (!is_small(analysis, kernel)) return kernel.is_kernel() ? others.push_back(kernel.interval()) : void();
    if (kernel.name != name) return;
    kernels.add(kernel.interval());
    places.add_operation(analysis.process, kernel, kernel.duration());
    if (longest == nullptr || kernel.duration() > longest->duration()) longest = &kernel;
  });
  Finding finding = kernels.finding(analysis);
  finding.concerned = (running - IntervalSet::union_of(std::move(others))).length();
  if (longest == nullptr || share_of(finding.concerned, analysis.wall) < kSmallGridShare) return {};

  const std::string& kernel = analysis.trace.operation_names[name].short_name;
  finding.title = fmt::format("{} leaves most of the GPU unused", kernel);
  finding.evidence = fmt::format("{} on {} multiprocessors, running alone for {}",
                                 counted(analysis.trace.configs[longest->config].blocks(), "block"),
                                 analysis.trace.multiprocessors_for(analysis.process, *longest),
                                 format_duration(kernels.mean()));
  finding.advice = "split its work over more blocks, or run several such kernels at once on separate streams";
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = fmt::format("{} has too few blocks to fill it", kernel);
  return Candidate{.finding = std::move(finding)};
}

}  // namespace

Cause small_grid_cause() {
  return {.name = "small_grid",
          .in_process = find_small_grid,
          .explains = {"low_occupancy"},
          .checks = "grid sizes"};
}

}  // namespace gpuinject::analyze
