#include "analyze/analysis/ranks/collective_pairs.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kAnchors = 5;
constexpr ptrdiff_t kCandidatesEachSide = 128;
constexpr ptrdiff_t kProbesEachSide = 16;

template <class Element>
std::span<const Element> around(std::span<const Element> all, ptrdiff_t middle, ptrdiff_t reach) {
  const ptrdiff_t first = std::clamp<ptrdiff_t>(middle - reach, 0, std::ssize(all));
  const ptrdiff_t last = std::clamp<ptrdiff_t>(middle + reach + 1, first, std::ssize(all));
  return all.subspan(first, last - first);
}

// A rank's collectives, or those of one name, ordered for searching by end.
class EndIndex {
 public:
  explicit EndIndex(const Collectives& collectives, std::optional<Index> only_name = {})
      : collectives_(&collectives) {
    for (Index index = 0; index < collectives.size(); ++index) {
      if (collectives[index].name == only_name.value_or(collectives[index].name)) by_end_.push_back(index);
    }
    by_name_ = by_end_;
    std::ranges::stable_sort(by_name_, {}, [&](Index index) { return collectives[index].name; });
  }

  const Collective& operator[](Index index) const { return (*collectives_)[index]; }
  const std::vector<Index>& by_end() const { return by_end_; }
  // Those of one name, by end.
  std::span<const Index> named(Index name) const {
    const auto first = std::partition_point(by_name_.begin(), by_name_.end(),
                                            [&](Index index) { return (*this)[index].name < name; });
    return {first, std::partition_point(first, by_name_.end(),
                                        [&](Index index) { return (*this)[index].name == name; })};
  }
  // From the first end to the last. There must be one.
  Interval ends() const { return {(*this)[by_end_.front()].end, (*this)[by_end_.back()].end}; }
  bool is_sample() const { return std::ranges::any_of(*collectives_, &Collective::after_gap); }

 private:
  const Collectives* collectives_;
  std::vector<Index> by_end_;
  std::vector<Index> by_name_;
};

ptrdiff_t first_ending_from(const EndIndex& index, std::span<const Index> ordered, Time time) {
  const auto earlier = [&](Index entry) { return index[entry].end < time; };
  return std::partition_point(ordered.begin(), ordered.end(), earlier) - ordered.begin();
}

Time tolerance(const Collective& one, const Collective& other) {
  return kEndTolerance + std::max(one.end - one.start, other.end - other.start) / 4;
}

// The collective of this name that ends nearest to `time`, or kNone.
Index nearest_to(const EndIndex& index, Index name, Time time) {
  const std::span<const Index> candidates = index.named(name);
  Index best = kNone;
  for (const Index one : around(candidates, first_ending_from(index, candidates, time), 1)) {
    if (best == kNone || std::abs(index[one].end - time) < std::abs(index[best].end - time)) best = one;
  }
  return best;
}

// Whether such a collective would be in the list, had it ended then.
bool covers(const EndIndex& index, const Collective& collective, Time end) {
  const Time slack = tolerance(collective, collective);
  if (end < index.ends().start - slack || end > index.ends().end + slack) return false;
  const std::span<const Index> named = index.named(collective.name);
  const ptrdiff_t next = first_ending_from(index, named, end - slack);
  return next == std::ssize(named) || !index[named[next]].after_gap || index[named[next]].end <= end + slack;
}

Time mean_spacing(const EndIndex& index) { return index.ends().length() / std::ssize(index.by_end()); }

// The guess that two collectives are one.
struct Guess {
  size_t position = 0;  // in their order by end
  Time offset = 0;
  double fit = 0;
};

// How much nearer the neighbours' ends come than chance would bring them. A loop fits roughly when it is
// shifted by whole steps, but only the true offset also fits its jitter.
double fit_of(const EndIndex& ours, const EndIndex& theirs, const Guess& guess) {
  constexpr double kDoubt = 2;  // so that a few neighbours count for less than many
  const auto position = static_cast<ptrdiff_t>(guess.position);
  const auto spacing = static_cast<double>(mean_spacing(ours));
  double sum = 0;
  double probes = 0;
  for (const Index index : around<Index>(theirs.by_end(), position, kProbesEachSide)) {
    const Time end = theirs[index].end - guess.offset;
    if (index == theirs.by_end()[guess.position] || !covers(ours, theirs[index], end)) continue;
    ++probes;
    const Index nearest = nearest_to(ours, theirs[index].name, end);
    if (nearest == kNone) continue;
    sum += std::log1p(spacing / static_cast<double>(std::abs(ours[nearest].end - end) + kEndNoise));
  }
  return sum / (probes + kDoubt);
}

// The same collective lies near the same time, or near the same count from the start or from the end.
void add_guesses(const EndIndex& ours, const EndIndex& theirs, size_t position, std::vector<Guess>& guesses) {
  const Collective& anchor = theirs[theirs.by_end()[position]];
  const std::span<const Index> own = theirs.named(anchor.name);
  const std::span<const Index> candidates = ours.named(anchor.name);
  const ptrdiff_t count = first_ending_from(theirs, own, anchor.end);
  std::vector<Index> near;
  for (const ptrdiff_t middle : {first_ending_from(ours, candidates, anchor.end), count,
                                 count + std::ssize(candidates) - std::ssize(own)}) {
    const std::span<const Index> part = around(candidates, middle, kCandidatesEachSide);
    near.insert(near.end(), part.begin(), part.end());
  }
  std::sort(near.begin(), near.end());
  near.erase(std::unique(near.begin(), near.end()), near.end());
  for (const Index candidate : near) {
    Guess guess{position, anchor.end - ours[candidate].end};
    guess.fit = fit_of(ours, theirs, guess);
    guesses.push_back(guess);
  }
}

// Between guesses that fit about as well, the clocks decide.
std::optional<Guess> best_guess(const EndIndex& ours, const EndIndex& theirs) {
  std::vector<Guess> guesses;
  const size_t last = theirs.by_end().size() - 1;
  const size_t anchors = std::min(kAnchors, last + 1);
  for (size_t anchor = 0; anchor < anchors; ++anchor)
    add_guesses(ours, theirs, last * anchor / std::max<size_t>(anchors - 1, 1), guesses);
  double best_fit = 0;
  for (const Guess& guess : guesses) best_fit = std::max(best_fit, guess.fit);
  std::optional<Guess> best;
  for (const Guess& guess : guesses) {
    if (guess.fit >= best_fit * kAboutAsWell && (!best || std::abs(guess.offset) < std::abs(best->offset)))
      best = guess;
  }
  if (!best || !(ours.is_sample() || theirs.is_sample())) return best;
  // Two samples may hold different collectives altogether. Then many offsets fit alike, and none is true.
  const auto rivals = [&](const Guess& guess) {
    return guess.fit >= best_fit * kAboutAsWell &&
           std::abs(guess.offset - best->offset) > kEndTolerance + ours.ends().length() / kClockDrift;
  };
  return std::abs(best->offset) > kEndTolerance && std::ranges::any_of(guesses, rivals) ? std::nullopt : best;
}

Time median_offset(std::span<const CollectivePair> pairs) {
  std::vector<Time> offsets;
  offsets.reserve(pairs.size());
  for (const CollectivePair& pair : pairs) offsets.push_back(pair.offset);
  return median(std::move(offsets), Middle::kMean);
}

// Walks away from a guess in one direction, following the clocks as they drift.
class Walk {
 public:
  Walk(const EndIndex& ours, const EndIndex& theirs) : ours_(ours), theirs_(theirs) {}

  std::vector<CollectivePair> from(const Guess& guess, ptrdiff_t first, ptrdiff_t direction) {
    constexpr ptrdiff_t kRemembered = 4;
    const std::vector<Index>& order = theirs_.by_end();
    std::vector<CollectivePair> pairs;
    Time offset = guess.offset;
    Time last_paired = theirs_[order[guess.position]].end;
    for (ptrdiff_t position = first; position >= 0 && position < std::ssize(order); position += direction) {
      const Collective& collective = theirs_[order[position]];
      const Index partner =
          partner_of(order[position], offset, std::abs(collective.end - last_paired) / kClockDrift);
      if (partner == kNone) continue;
      pairs.push_back({partner, order[position], collective.end - ours_[partner].end});
      last_paired = collective.end;
      offset = median_offset(around<CollectivePair>(pairs, std::ssize(pairs) - 1, kRemembered));
    }
    return pairs;
  }

  // Those that should have had a partner, and had none.
  size_t missed() const { return missed_; }

 private:
  Index partner_of(Index index, Time offset, Time drift) {
    const Collective& collective = theirs_[index];
    const Time end = collective.end - offset;
    const Index partner = nearest_to(ours_, collective.name, end);
    if (partner != kNone &&
        std::abs(ours_[partner].end - end) <= tolerance(collective, ours_[partner]) + drift &&
        nearest_to(theirs_, collective.name, ours_[partner].end + offset) == index)
      return partner;
    missed_ += covers(ours_, collective, end) ? 1 : 0;
    return kNone;
  }

  const EndIndex& ours_;
  const EndIndex& theirs_;
  size_t missed_ = 0;
};

std::vector<CollectivePair> pair_by_ends(const EndIndex& ours, const EndIndex& theirs) {
  constexpr ptrdiff_t kSmoothing = 4;
  if (ours.by_end().empty() || theirs.by_end().empty()) return {};
  const std::optional<Guess> guess = best_guess(ours, theirs);
  if (!guess) return {};
  Walk walk(ours, theirs);
  const auto position = static_cast<ptrdiff_t>(guess->position);
  std::vector<CollectivePair> raw = walk.from(*guess, position - 1, -1);
  std::reverse(raw.begin(), raw.end());
  const std::vector<CollectivePair> later = walk.from(*guess, position, 1);
  raw.insert(raw.end(), later.begin(), later.end());
  // Any two collectives can be made to end together, and a few more do so by chance.
  const size_t shorter = std::min(ours.by_end().size(), theirs.by_end().size());
  const size_t fewest = std::min(shorter, std::clamp<size_t>(shorter / 2, 3, 8));
  if (raw.size() < std::max(walk.missed(), fewest)) return {};
  std::vector<CollectivePair> pairs = raw;
  for (ptrdiff_t index = 0; index < std::ssize(raw); ++index)
    pairs[index].offset = median_offset(around<CollectivePair>(raw, index, kSmoothing));
  return pairs;
}

}  // namespace

// Ranks can share some kinds of collective and not others, as with tensor and data parallelism together. The
// rarer kinds tend to join more ranks.
std::vector<CollectivePair> pair_collectives(const Collectives& ours, const Collectives& theirs) {
  constexpr size_t kMostNamesTried = 4;
  std::vector<CollectivePair> pairs = pair_by_ends(EndIndex(ours), EndIndex(theirs));
  if (!pairs.empty()) return pairs;
  std::map<Index, int64_t> counts;
  for (const Collective& collective : theirs) ++counts[collective.name];
  std::set<std::pair<int64_t, Index>> rarest_first;
  for (const auto& [name, count] : counts) {
    if (count >= kFewestForClocks && counts.size() > 1) rarest_first.emplace(count, name);
  }
  size_t tried = 0;
  for (auto next = rarest_first.begin(); next != rarest_first.end() && tried++ < kMostNamesTried; ++next) {
    pairs = pair_by_ends(EndIndex(ours, next->second), EndIndex(theirs, next->second));
    if (std::ssize(pairs) >= kFewestForClocks) return pairs;
  }
  return {};
}

}  // namespace gpuinject::analyze
