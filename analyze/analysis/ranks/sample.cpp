#include "analyze/analysis/ranks/sample.h"

#include <bit>
#include <map>

namespace gpuinject::analyze {

Collectives sample_of(const Collectives& all) {
  constexpr size_t kMostKept = 256;
  constexpr size_t kRunsAtEachEnd = 3;
  constexpr size_t kMostRunsBetween = 10;
  constexpr size_t kShortestRun = 4;
  if (all.size() <= kMostKept) return all;

  struct Kind {
    size_t count = 0;
    size_t seen = 0;
    size_t kept_until = 0;
    Time period = -1;
    bool in_gap = false;
  };
  std::map<Index, Kind> kinds;
  for (const Collective& collective : all) ++kinds[collective.name].count;
  const size_t run =
      std::max(kMostKept / kinds.size() / (2 * kRunsAtEachEnd + kMostRunsBetween), kShortestRun);
  // With a power of two, a rank whose trace is longer still shares its round times with the others.
  const auto period = static_cast<Time>(
      std::bit_ceil(static_cast<uint64_t>(all.back().end - all.front().end) / kMostRunsBetween));

  Collectives kept;
  Time longest = 0;
  for (Collective collective : all) {
    Kind& kind = kinds[collective.name];
    if (std::exchange(kind.period, collective.end / period) != collective.end / period)
      kind.kept_until = std::max(kind.kept_until, kind.seen + (kind.seen == 0 ? kRunsAtEachEnd : 1) * run);
    const bool keep = kind.seen < kind.kept_until || kind.seen + kRunsAtEachEnd * run >= kind.count;
    ++kind.seen;
    longest = std::max(longest, collective.longest);
    collective.after_gap = std::exchange(kind.in_gap, !keep);
    if (!keep) continue;
    collective.longest = std::exchange(longest, 0);
    kept.push_back(collective);
  }
  return kept;
}

}  // namespace gpuinject::analyze
