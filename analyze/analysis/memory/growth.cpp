// The loop is cut into slices, and each has a floor: the least memory in use during it. The floors rise if
// memory grows, every step or, behind a cache, in stairs. A line through the rises gives the rate.
#include "analyze/analysis/memory/growth.h"

#include <cmath>
#include <map>

#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"
#include "analyze/model/failure.h"
#include "analyze/model/memory_space.h"

namespace gpuinject::analyze {
namespace {

constexpr int64_t kNoLevel = INT64_MAX;

struct Floor {
  int64_t bytes = kNoLevel;
  Time time = 0;
  size_t slice = 0;
};

struct Slices {
  std::vector<Time> starts;  // the last is of the time after the loop
  Time end = 0;              // of the program's work
  size_t steps_in_each = 0;  // 0 with no loop
};

// Of bytes over `position(floor)`, by least squares.
template <class Position>
double slope_of(std::span<const Floor> floors, Position position) {
  double mean = 0;
  for (const Floor& floor : floors)
    mean += static_cast<double>(position(floor)) / static_cast<double>(floors.size());
  double products = 0;
  double squares = 0;
  for (const Floor& floor : floors) {
    const double distance = static_cast<double>(position(floor)) - mean;
    products += distance * static_cast<double>(floor.bytes - floors[0].bytes);
    squares += distance * distance;
  }
  return squares > 0 ? products / squares : 0;
}

double bytes_per_slice(std::span<const Floor> floors) {
  return slope_of(floors, [](const Floor& floor) { return floor.slice; });
}

// Whether all floors of the last quarter lie above the usual one of the first half. Floors that only vary do
// not.
bool ends_higher(std::span<const Floor> floors) {
  std::vector<int64_t> early;
  for (const Floor& floor : floors.first(floors.size() / 2)) {
    if (floor.bytes != kNoLevel) early.push_back(floor.bytes);
  }
  return !early.empty() &&
         std::ranges::min(floors.subspan(floors.size() * 3 / 4), {}, &Floor::bytes).bytes > median(early);
}

bool are_even_stairs(std::span<const Floor> rises) {
  if (rises.size() < kFewestEvenRises) return false;
  const double pace = bytes_per_slice(rises);
  for (size_t index = 1; index < rises.size(); ++index) {
    if (std::abs(bytes_per_slice(rises.subspan(index - 1, 2)) - pace) > kSpreadOfEvenRises * pace)
      return false;
  }
  return true;
}

class GrowthFinder {
 public:
  GrowthFinder(const Run& run, Index index)
      : trace_(run.trace),
        index_(index),
        process_(trace_.processes[index]),
        steps_(run.steps()[index]),
        refusal_(find_out_of_memory(process_)) {}

  void add_to(std::vector<Growth>& all) const {
    std::map<int32_t, Growth> by_space;
    // Only a framework's own levels are known after a stretch that was not recorded.
    const Interval whole = steps_.main_part.hull();
    if (has_tensors(process_)) add_growth(whole, Gauge::kTensors, by_space);
    if (has_tensors(process_)) add_growth(whole, Gauge::kReserved, by_space);
    Interval longest;
    for (const Interval part : IntervalSet(whole) - process_.holes)
      longest = part.length() > longest.length() ? part : longest;
    add_growth(longest, Gauge::kFromCuda, by_space);
    for (const auto& [space, growth] : by_space) all.push_back(growth);
  }

 private:
  // A program that ends may copy its tensors to the host and free them.
  Time last_kernel_issued() const {
    size_t index = process_.operations.size() - 1;
    while (index > 0 && is_transfer(process_.operations[index].kind)) --index;
    return process_.operations[index].issued;
  }

  Slices slices_of(Interval part) const {
    Slices slices{.end = refusal_ ? refusal_->time : last_kernel_issued()};
    if (const Interval* hole = process_.holes.first_ending_after(part.end); hole != process_.holes.end())
      slices.end = std::min(slices.end, hole->start);
    if (steps_.is_main_loop || steps_.are_requests() || (refusal_ && !steps_.steady().empty())) {
      BigVector<Time> starts;
      for (const Step& step : steps_.steady()) {
        if (part.contains(step.host.start) && step.host.start <= slices.end)
          starts.push_back(step.host.start);
      }
      slices.steps_in_each = starts.size() / kMostGrowthSlices + 1;
      for (size_t step = 0; step < starts.size(); step += slices.steps_in_each)
        slices.starts.push_back(starts[step]);
    } else if (const Time length = std::min(part.end, slices.end) - part.start;
               length >= kShortestGrowthWithoutLoop) {
      for (Time slice = 0; slice < kSlicesWithoutLoop; ++slice)
        slices.starts.push_back(part.start + length / kSlicesWithoutLoop * slice);
    }
    return slices;
  }

  struct Series {
    std::vector<Floor> floors;
    size_t reached = 0;  // the floors before this one have the level that was carried into them
    int64_t level = kNoLevel;
  };

  void add_growth(Interval part, Gauge::Kind kind, std::map<int32_t, Growth>& by_space) const {
    const Slices slices = slices_of(part);
    if (slices.starts.size() < kFewestRisesBeforeFailure) return;
    const auto carry_until = [&](Series& series, Time time) {
      for (; series.reached < slices.starts.size() && slices.starts[series.reached] <= time; ++series.reached)
        series.floors.push_back({series.level, slices.starts[series.reached], series.reached});
    };
    std::map<int32_t, Series> all;
    std::map<int32_t, int64_t> peaks;
    int64_t highest = 0;  // CUDA does not say which memory it refused, so that is taken to be the fullest
    for_each_memory_level(process_, [&](Gauge gauge, Time time, int64_t bytes) {
      if (time > slices.end) return;
      peaks[gauge.space] = std::max(peaks[gauge.space], bytes);
      highest = std::max(highest, bytes);
      if (gauge.kind != kind || gauge.space == kStaticSpace) return;
      Series& series = all[gauge.space];
      carry_until(series, time);
      series.level = bytes;
      if (series.reached > 0 && bytes < series.floors.back().bytes)
        series.floors.back() = {bytes, time, series.reached - 1};
    });
    for (auto& [space, series] : all) {
      if (by_space.contains(space)) continue;
      carry_until(series, kForever);
      Growth growth{.process = index_, .gauge = {space, kind}, .peak_bytes = peaks[space]};
      growth.ran_out = refusal_ && (refusal_->device != kUnknown ? refusal_->device == space
                                                                 : growth.peak_bytes == highest);
      const std::vector<Floor> rises = steady_rises(std::move(series.floors), growth);
      if (rises.empty()) continue;
      measure(rises, slices, growth);
      // Loading a model or a data set fills memory too, with little computing.
      if (growth.bytes < kLeastGrowthBytes || kernels_in(growth.time) < growth.rises) continue;
      growth.follows_input = follows_input(rises);
      if (!growth.follows_input || growth.ran_out || kind == Gauge::kTensors) by_space[space] = growth;
    }
  }

  // The floors at which memory rose for good, or none if it did not go on rising at an even pace.
  static std::vector<Floor> steady_rises(std::vector<Floor> floors, const Growth& growth) {
    // A cache that meets the limit gives blocks back and takes others, so it stalls before the program fails.
    const bool may_stall = growth.ran_out && growth.gauge.kind != Gauge::kTensors;
    if (!may_stall && !ends_higher(floors)) return {};
    for (size_t index = floors.size() - 1; !may_stall && index-- > 0;) {
      if (floors[index + 1].bytes < floors[index].bytes) floors[index].bytes = floors[index + 1].bytes;
    }
    std::vector<Floor> rises;
    int64_t highest = kNoLevel;
    for (const Floor& floor : floors) {
      if (highest != kNoLevel && floor.bytes <= highest) continue;
      if (std::exchange(highest, floor.bytes) != kNoLevel) rises.push_back(floor);
    }
    if (rises.empty()) return {};
    // Caches and optimizers fill in the first steps.
    const size_t last = may_stall ? rises.back().slice : floors.size() - 1;
    std::erase_if(rises,
                  [&](const Floor& rise) { return share_of(rise.slice, last) < kShareOfLoopThatFills; });
    if (rises.size() < (growth.ran_out ? kFewestRisesBeforeFailure : kFewestRises) && !are_even_stairs(rises))
      return {};

    const size_t span = rises.back().slice - rises.front().slice;
    const size_t half = rises.size() / 2 + 1;
    const bool lasts = share_of(span, last) >= kLeastShareOfLoopThatGrows &&
                       share_of(last, floors.size()) >= kShareOfLoopThatFills;
    const bool goes_on = last - rises.back().slice <= kLongestRestInStairs * span / (rises.size() - 1);
    const bool keeps_pace = bytes_per_slice(std::span(rises).last(half)) >=
                            kLeastPaceOfGrowth * bytes_per_slice(std::span(rises).first(half));
    return lasts && goes_on && keeps_pace ? rises : std::vector<Floor>();
  }

  void measure(const std::vector<Floor>& rises, const Slices& slices, Growth& growth) const {
    growth.time = {rises.front().time, rises.back().time};
    growth.rises = std::ssize(rises) - 1;
    growth.bytes = rises.back().bytes - rises.front().bytes;
    growth.bytes_per_second =
        slope_of(rises, [&](const Floor& floor) { return slices.starts[floor.slice]; }) * kSecond;
    if (slices.steps_in_each > 0 && process_.holes.overlap(growth.time) == 0) {
      growth.steps = static_cast<int64_t>((rises.back().slice - rises.front().slice) * slices.steps_in_each);
      growth.bytes_per_step = bytes_per_slice(rises) / static_cast<double>(slices.steps_in_each);
    }
    const auto stream = std::ranges::find(process_.streams, growth.gauge.space, &Stream::device);
    if (stream != process_.streams.end() && stream->gpu != kNone &&
        trace_.gpus[stream->gpu].properties.memory_bytes > 0)
      growth.capacity = trace_.gpus[stream->gpu].properties.memory_bytes;
    if (growth.ran_out || growth.capacity == kUnknown || growth.bytes_per_second <= 0) return;
    const auto room = static_cast<double>(std::max<int64_t>(growth.capacity - growth.peak_bytes, 0));
    growth.time_left =
        std::llround(std::min(room / growth.bytes_per_second * kSecond, static_cast<double>(kForever)));
  }

  // Whether most rises come with a kernel's largest grid so far.
  bool follows_input(const std::vector<Floor>& rises) const {
    std::vector<int64_t> largest(trace_.operation_names.size());
    int64_t with_larger = 0;
    Time from = -kForever;
    for (const Floor& rise : rises) {
      bool is_larger = false;
      for (const Operation& operation : process_.operations_issued_in({from, rise.time})) {
        const int64_t blocks = operation.config == kNone ? 0 : trace_.configs[operation.config].blocks();
        if (blocks > largest[operation.name]) is_larger |= std::exchange(largest[operation.name], blocks) > 0;
      }
      with_larger += is_larger && from != -kForever ? 1 : 0;
      from = rise.time;
    }
    return share_of(with_larger, std::ssize(rises) - 1) >= kShareOfRisesFromInput;
  }

  int64_t kernels_in(Interval time) const {
    return std::ranges::count_if(process_.operations_issued_in(time), [](const Operation& one) {
      return one.is_kernel() || one.kind == OperationKind::kGraph;
    });
  }

  const Trace& trace_;
  const Index index_;
  const Process& process_;
  const Steps& steps_;
  const std::optional<OutOfMemory> refusal_;
};

}  // namespace

bool Growth::is_urgent() const {
  if (ran_out || follows_input) return ran_out;
  return (time_left &&
          (*time_left <= kSoonOutOfMemory || *time_left / kSoonInLengthsOfGrowth <= time.length()));
}

std::vector<Growth> find_growth(const Run& run) {
  std::vector<Growth> all;
  for (Index index = 0; index < run.trace.processes.size(); ++index) {
    const Process& process = run.trace.processes[index];
    if (!process.operations.empty() &&
        process.allocations.size() + process.tensors.size() >= kFewestRisesBeforeFailure)
      GrowthFinder(run, index).add_to(all);
  }
  std::ranges::stable_sort(all, {}, [](const Growth& growth) {
    return std::tuple(!growth.ran_out, growth.time_left.value_or(kForever), -growth.bytes_per_second);
  });
  return all;
}

}  // namespace gpuinject::analyze
