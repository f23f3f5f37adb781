// A long kernel has far fewer blocks than the GPU has multiprocessors, and runs alone.
#include <fmt/core.h>

#include <map>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

constexpr Time kLongKernel = 100 * kMicrosecond;
constexpr double kMostOfGpuUsed = 0.25;
constexpr double kLargeShare = 0.1;

// Collectives use few blocks on purpose.
bool is_small(const Subject& subject, const Operation& operation) {
  return operation.is_kernel() && operation.duration() >= kLongKernel &&
         !subject.trace.name_of(operation).communicates &&
         subject.trace.share_of_gpu(subject.process, operation) <= kMostOfGpuUsed;
}

}  // namespace

std::optional<Suspect> find_small_grid(const Subject& subject) {
  std::map<Index, Time> time_by_name;
  BigVector<Interval> small;
  double used = 0;
  subject.for_each_operation([&](Index, const Operation& kernel) {
    if (!is_small(subject, kernel)) return;
    time_by_name[kernel.name] += kernel.duration();
    small.push_back(kernel.interval());
    used += static_cast<double>(kernel.duration()) * subject.trace.share_of_gpu(subject.process, kernel);
  });
  const IntervalSet running = IntervalSet::union_of(std::move(small));
  // Many small grids side by side fill the GPU as well as one large one.
  if (share_of(running.length(), subject.wall) < kLargeShare ||
      used > kMostOfGpuUsed * static_cast<double>(running.length()))
    return {};

  const Index name =
      std::max_element(time_by_name.begin(), time_by_name.end(), [](const auto& left, const auto& right) {
        return left.second < right.second;
      })->first;
  BigVector<Interval> others;
  Instances kernels;
  PlaceTally places(subject.places);
  const Operation* longest = nullptr;
  subject.for_each_operation([&](Index, const Operation& kernel) {
    if (!is_small(subject, kernel)) return kernel.is_kernel() ? others.push_back(kernel.interval()) : void();
    if (kernel.name != name) return;
    kernels.add(kernel.interval());
    if (kernel.call != kNone) places.add_call(subject.process, kernel.call, kernel.duration());
    if (longest == nullptr || kernel.duration() > longest->duration()) longest = &kernel;
  });
  Finding finding = kernels.finding(subject);
  finding.concerned = (running - IntervalSet::union_of(std::move(others))).length();
  if (longest == nullptr || share_of(finding.concerned, subject.wall) < kLargeShare) return {};

  const std::string& kernel = subject.trace.operation_names[name].short_name;
  finding.title = fmt::format("{} leaves most of the GPU unused", kernel);
  finding.evidence =
      fmt::format("{} on {} multiprocessors, running alone for {}",
                  counted(subject.trace.configs[longest->config].blocks(), "block"),
                  subject.device_of(*longest).multiprocessors, format_duration(kernels.mean()));
  finding.advice = "split its work over more blocks, or run several such kernels at once on separate streams";
  finding.places = places.places();
  finding.verdict = Verdict::kGpuBound;
  finding.reason = fmt::format("{} has too few blocks to fill it", kernel);
  return Suspect{.finding = std::move(finding), .explains = {"low_occupancy"}};
}

}  // namespace gpuinject::analyze
