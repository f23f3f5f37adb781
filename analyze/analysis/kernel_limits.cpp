// A sample is the sum of what ran in it, each weighted by the part of the sample that it took. Least squares
// over all samples therefore gives each kernel's own rates, even for one that is shorter than a sample, as
// long as its launches fall into the samples in different ways.
#include "analyze/analysis/kernel_limits.h"

#include <cmath>
#include <map>
#include <numeric>

#include "analyze/analysis/thresholds.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

using Rates = std::array<double, schema::kGpuUnits>;
// The work grows with the cube of this. All kernels beyond the longest share the last unknown.
constexpr size_t kUnknowns = 128;

struct Presence {
  Index sample = 0;
  Index unknown = 0;
  double part = 0;
};

class Fit {
 public:
  void add(const CounterSample& sample, const std::map<Index, double>& parts) {
    ++samples_;
    for (size_t unit = 0; unit < schema::kGpuUnits; ++unit)
      squares_[unit] += std::pow(sample.shares[unit], 2);
    for (const auto& [row, part] : parts) {
      for (const auto& [column, other] : parts) normal_[row][column] += part * other;
      for (size_t unit = 0; unit < schema::kGpuUnits; ++unit)
        weighted_[row][unit] += part * sample.shares[unit];
    }
  }

  // Gauss-Jordan inversion in place. The matrix is positive definite, so it needs no pivoting.
  void solve() {
    constexpr double kRidge = 1e-6;
    for (size_t pivot = 0; pivot < kUnknowns; ++pivot) normal_[pivot][pivot] += kRidge;
    for (size_t pivot = 0; pivot < kUnknowns; ++pivot) {
      const double scale = 1 / std::exchange(normal_[pivot][pivot], 1);
      for (double& cell : normal_[pivot]) cell *= scale;
      for (size_t row = 0; row < kUnknowns; ++row) {
        const double factor = row == pivot ? 0 : std::exchange(normal_[row][pivot], 0);
        for (size_t column = 0; column < kUnknowns; ++column)
          normal_[row][column] -= factor * normal_[pivot][column];
      }
    }

    Rates residuals = squares_;
    double fitted = 0;
    for (size_t unknown = 0; unknown < kUnknowns; ++unknown) {
      fitted += normal_[unknown][unknown] < 1 / (2 * kRidge) ? 1 : 0;
      for (size_t unit = 0; unit < schema::kGpuUnits; ++unit) {
        for (size_t other = 0; other < kUnknowns; ++other)
          rates_[unknown][unit] += normal_[unknown][other] * weighted_[other][unit];
        residuals[unit] -= rates_[unknown][unit] * weighted_[unknown][unit];
      }
    }
    if (samples_ < 2 * fitted + kFewestCounterSamples) return;
    variance_ = kCounterNoise * kCounterNoise;
    for (const double residual : residuals) variance_ = std::fmax(variance_, residual / (samples_ - fitted));
  }

  // The inverse's diagonal is one over the number of whole samples that would tell as much. Where the samples
  // fit well, less than one is enough.
  std::optional<Rates> rates_of(size_t unknown) const {
    const double inverse = normal_[unknown][unknown];
    if (inverse > 1 / kFewestCounterSamples && 2 * std::sqrt(inverse * variance_) > kCounterTolerance)
      return {};
    Rates rates = rates_[unknown];
    for (double& rate : rates) {
      if (std::abs(rate - 0.5) > 0.5 + kCounterTolerance) return {};
      rate = std::clamp(rate, 0.0, 1.0);
    }
    return rates;
  }

 private:
  std::vector<std::array<double, kUnknowns>> normal_{kUnknowns};
  std::vector<Rates> weighted_{kUnknowns};
  std::vector<Rates> rates_{kUnknowns};
  Rates squares_{};
  double samples_ = 0;
  double variance_ = 1;  // of a sample around the fit, for the unit where it is largest
};

void add_samples(const Process& process, const std::vector<Index>& unknown_of, Fit& fit) {
  const BigVector<CounterSample>& samples = process.counter_samples;
  BigVector<Presence> presences;
  for (const Operation& operation : process.operations) {
    const int64_t device = process.streams[operation.stream].device;
    const auto is_earlier = [&](const CounterSample& sample) {
      return std::pair(sample.device, sample.time.end) <= std::pair(device, operation.start);
    };
    for (const CounterSample* sample = std::partition_point(samples.begin(), samples.end(), is_earlier);
         sample != samples.end() && sample->device == device && sample->time.start < operation.end;
         ++sample) {
      const Time inside =
          std::min(operation.end, sample->time.end) - std::max(operation.start, sample->time.start);
      presences.push_back({static_cast<Index>(sample - samples.begin()),
                           operation.selected ? unknown_of[operation.name] : Index{kUnknowns - 1},
                           share_of(inside, sample->time.length())});
    }
  }
  std::sort(presences.begin(), presences.end(),
            [](const Presence& left, const Presence& right) { return left.sample < right.sample; });
  std::map<Index, double> parts;
  for (size_t index = 0; index < presences.size(); ++index) {
    parts[presences[index].unknown] += presences[index].part;
    if (index + 1 < presences.size() && presences[index + 1].sample == presences[index].sample) continue;
    fit.add(samples[presences[index].sample], parts);
    parts.clear();
  }
}

KernelLimit judge(const Rates& shares) {
  KernelLimit limit{shares, "latency"};
  struct Roof {
    double share;
    std::string_view word, unit;
  };
  for (const Roof& roof :
       {Roof{limit.memory(), "memory", "memory bandwidth"},
        Roof{shares[schema::kTensorCores], "tensor", "tensor cores"},
        Roof{shares[schema::kInstructions], "instructions", "instruction rate"},
        Roof{shares[schema::kFloat64], "float64", "float64 units"},
        Roof{shares[schema::kSpecialFunctions], "transcendentals", "special-function units"},
        Roof{shares[schema::kL1], "cache", "L1 and shared-memory bandwidth"},
        Roof{shares[schema::kL2], "cache", "L2 bandwidth"}}) {
    // Busy tensor cores keep shared memory as busy, and it is they that the user can act on.
    const bool only_feeds = roof.word == "cache" && limit.nearest >= kAtRoof;
    if (roof.share > limit.nearest && !only_feeds) limit = {shares, roof.word, roof.unit, roof.share};
  }
  // With many warps and traffic in the L2 cache, what they wait for is scattered accesses.
  const bool waits_for_memory = shares[schema::kWarps] >= kLowOccupancy &&
                                shares[schema::kL2] >= kSomeCacheTraffic &&
                                shares[schema::kL2] > limit.memory();
  if (waits_for_memory && limit.nearest < (limit.word == "cache" ? kBusyCache : kFarFromRoof)) {
    limit.word = "access";
  } else if (limit.nearest < kFarFromRoof) {
    limit.word = "latency";
  }
  return limit;
}

}  // namespace

bool KernelLimit::is_at_roof() const { return nearest >= kAtRoof && !has_poor_access(); }

bool has_counters(const Trace& trace) {
  return std::ranges::any_of(trace.processes,
                             [](const Process& one) { return !one.counter_samples.empty(); });
}

std::vector<std::optional<KernelLimit>> measure_kernel_limits(const Trace& trace) {
  std::vector<std::optional<KernelLimit>> limits(trace.operation_names.size());
  if (!has_counters(trace)) return limits;
  std::vector<Time> totals(limits.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations)
      totals[operation.name] += operation.selected ? operation.duration() : 0;
  }
  std::vector<Index> names(limits.size());
  std::iota(names.begin(), names.end(), 0);
  std::ranges::stable_sort(names, std::greater(), [&](Index name) { return totals[name]; });
  names.resize(std::min(names.size(), kUnknowns - 1));
  std::vector<Index> unknown_of(limits.size(), kUnknowns - 1);
  for (Index unknown = 0; unknown < names.size(); ++unknown) unknown_of[names[unknown]] = unknown;

  Fit fit;
  for (const Process& process : trace.processes) add_samples(process, unknown_of, fit);
  fit.solve();
  for (const Index name : names) {
    const std::optional<Rates> rates = fit.rates_of(unknown_of[name]);
    if (rates && trace.operation_names[name].kind == OperationKind::kKernel) limits[name] = judge(*rates);
  }
  return limits;
}

}  // namespace gpuinject::analyze
