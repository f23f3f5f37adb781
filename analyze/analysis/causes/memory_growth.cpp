// The memory in use rises with each step.
#include <fmt/core.h>

#include <cmath>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/memory/growth.h"
#include "analyze/analysis/memory/holders.h"
#include "analyze/base/units.h"
#include "analyze/model/failure.h"
#include "analyze/model/memory_space.h"

namespace gpuinject::analyze {
namespace {

std::string bytes_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

// A forecast has two digits at best.
std::string rough_count(double count) {
  const double unit = std::pow(10, std::max(std::floor(std::log10(std::max(count, 1.0))) - 1, 0.0));
  return format_count(std::llround(std::clamp(std::round(count / unit) * unit, 1.0, 1e18)));
}

std::string rough_time(Time time) {
  const double seconds = static_cast<double>(time) / kSecond;
  for (const auto& [length, unit] : {std::pair(86'400, "days"), {3'600, "hours"}, {60, "minutes"}}) {
    if (seconds >= 2 * length) return fmt::format("{} {}", rough_count(seconds / length), unit);
  }
  return rough_count(seconds) + " s";
}

std::string growth_title(const Growth& growth, std::string_view noun) {
  const int32_t space = growth.gauge.space;
  const std::string rate = growth.steps > 0
                               ? fmt::format("{} a {}", format_bytes(growth.bytes_per_step), noun)
                               : format_bytes(growth.bytes_per_second) + " a second";
  const std::string subject = space == kPinnedSpace    ? "Pinned memory"
                              : space == kManagedSpace ? "Managed memory"
                                                       : "Memory on " + space_name(space);
  if (growth.ran_out) return fmt::format("{} grew by {} until it ran out", subject, rate);
  if (!growth.time_left) return fmt::format("{} grows by {}", subject, rate);
  const auto room = static_cast<double>(growth.capacity - growth.peak_bytes);
  return fmt::format(
      "{} grows by {}, which fills it within {}{}", subject, rate, rough_time(*growth.time_left),
      growth.steps > 0 ? fmt::format(" or {} {}s", rough_count(room / growth.bytes_per_step), noun) : "");
}

std::string describe_growth(const Growth& growth, std::string_view noun) {
  constexpr const char* kSubjects[] = {"memory from CUDA", "live tensors",
                                       "the cache, but not the tensors in it,"};
  std::string text =
      fmt::format("{} rose by {} in {}{}, and the process took up to {}", kSubjects[growth.gauge.kind],
                  bytes_text(growth.bytes),
                  growth.steps > 0 ? counted(growth.steps, noun) : format_duration(growth.time.length()),
                  growth.follows_input ? ", with ever larger launches" : "", bytes_text(growth.peak_bytes));
  if (growth.capacity == kUnknown) return text;
  const bool is_limited = growth.ran_out && growth.peak_bytes < growth.capacity / 2;
  return fmt::format("{} of the GPU's {}{}", text, bytes_text(growth.capacity),
                     is_limited ? "; a limit or another process may have kept it from the rest" : "");
}

// What the first place holds when the program fails, or its work ends.
std::string describe_holding(const ProcessAnalysis& analysis, const Growth& growth,
                             const std::vector<Place>& places) {
  const Place& first = places[0];
  const std::optional<OutOfMemory> refusal = find_out_of_memory(analysis.process);
  const Time end = refusal ? refusal->time : growth.time.end;
  Holding held;
  for (const auto& [origin, own] : live_tensors(analysis.process, growth.gauge.space, end).by_origin) {
    if (place_of_tensor(analysis.places, origin).label == first.label)
      held = {add_bytes(held.bytes, own.bytes), held.blocks + own.blocks};
  }
  return fmt::format("in the end {} holds {} in {}; ", places.size() > 1 ? first.label : "this line",
                     bytes_text(held.bytes), counted(held.blocks, "tensor"));
}

std::string advice_on_growth(const ProcessAnalysis& analysis, const Growth& growth,
                             const std::vector<Place>& places) {
  const Gauge gauge = growth.gauge;
  if (gauge.kind == Gauge::kReserved || (gauge.kind == Gauge::kFromCuda && growth.follows_input))
    return analysis.advice({"memory_growth.cache", "memory_growth"}, places);
  const bool is_on_gpu = gauge.space < kStaticSpace;
  // The framework's tensors and its cache are both level, so something else grows.
  if (gauge.kind == Gauge::kFromCuda && is_on_gpu && has_tensors(analysis.process))
    return analysis.advice({"memory_growth.outside", "memory_growth"}, places);
  std::string advice = analysis.advice({"memory_growth"}, places);
  const Library* cache = analysis.facts.memory_cache();
  if (cache == nullptr || !is_on_gpu || !places.empty()) return advice;
  return fmt::format("{} to find the line, which {}'s cache hides. Then {}", cache->shows_cache, cache->name,
                     advice);
}

std::optional<Candidate> find_memory_growth(const Job& job) {
  const std::vector<Growth> all = find_growth(job.run);
  if (all.empty()) return {};
  const Growth& growth = all[0];
  const ProcessAnalysis& analysis = *job.analyses()[growth.process];
  const Gauge gauge = growth.gauge;
  Finding finding{.standing = growth.is_urgent() ? Standing::kError : Standing::kRemark,
                  .count = growth.rises,
                  .concerned = growth.time.length(),
                  .title = growth_title(growth, analysis.steps.noun()),
                  .process = growth.process,
                  .instance = growth.time};
  if (job.analyses().size() > 1) finding.title += fmt::format(" ({})", analysis.process.label());
  if (growth.is_urgent()) {
    finding.headline = growth.ran_out ? "Memory kept growing until it ran out."
                                      : fmt::format("Memory keeps growing, and would run out within {}.",
                                                    rough_time(growth.time_left.value_or(0)));
  }

  if (gauge.kind != Gauge::kReserved) {
    finding.places = (gauge.kind == Gauge::kTensors ? places_that_gain_tensors : places_that_gain_blocks)(
        analysis.places, analysis.process, gauge.space, growth.time);
  }
  std::erase_if(finding.places,
                [&](const Place& place) { return share_of(place.time, growth.bytes) < kLeastShareOfGrowth; });
  if (gauge.kind == Gauge::kTensors && !finding.places.empty())
    finding.evidence = describe_holding(analysis, growth, finding.places);
  finding.evidence += describe_growth(growth, analysis.steps.noun());
  finding.advice = advice_on_growth(analysis, growth, finding.places);
  return Candidate{std::move(finding)};
}

}  // namespace

Cause memory_growth_cause() {
  return {.name = "memory_growth", .in_job = find_memory_growth, .is_error = true};
}

}  // namespace gpuinject::analyze
