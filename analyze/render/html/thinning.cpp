#include "analyze/render/html/thinning.h"

#include <array>
#include <bit>

namespace gpuinject::analyze::html {
namespace {

constexpr size_t kMostLanes = 256;
constexpr size_t kMostLanesOfProcess = 64;

// How many spans start within each power of two of a highlight's start or end.
using Distances = std::array<int64_t, 65>;

struct Census {
  std::map<Lane, int64_t> counts;
  std::vector<Distances> distances;
};

Census take_census(const std::function<void(const SpanVisitor&)>& source,
                   const std::vector<Highlight>& highlights) {
  Census census{.distances = std::vector<Distances>(highlights.size())};
  source([&](const Lane& lane, const Span& span) {
    ++census.counts[lane];
    for (size_t index = 0; index < highlights.size(); ++index) {
      const Interval highlight = highlights[index].time;
      const Time distance =
          std::min(std::abs(span.time.start - highlight.start), std::abs(span.time.start - highlight.end));
      ++census.distances[index][std::bit_width(static_cast<uint64_t>(distance))];
    }
  });
  return census;
}

IntervalSet detail_around(const std::vector<Highlight>& highlights, const Census& census, int64_t budget) {
  constexpr size_t kWidestRadius = 60;
  BigVector<Interval> windows;
  for (size_t index = 0; index < highlights.size(); ++index) {
    int64_t room = budget / std::ssize(highlights);
    size_t bits = 0;
    while (bits <= kWidestRadius && (room -= census.distances[index][bits]) >= 0) ++bits;
    if (bits == 0) continue;
    const Time radius = (Time{1} << (bits - 1)) - 1;
    for (const Time edge : {highlights[index].time.start, highlights[index].time.end})
      windows.push_back({edge - radius, edge + radius + 1});
  }
  return IntervalSet::union_of(std::move(windows));
}

// Processes of interest come first. Within one, first levels come before deeper ones, and busy lanes before
// quiet ones.
std::vector<std::pair<Lane, int64_t>> choose_lanes(const Census& census,
                                                   const std::vector<Highlight>& highlights) {
  std::vector<std::pair<Lane, int64_t>> ranked(census.counts.begin(), census.counts.end());
  const auto rank = [&](const std::pair<Lane, int64_t>& entry) {
    const Lane& lane = entry.first;
    const bool highlighted =
        std::any_of(highlights.begin(), highlights.end(),
                    [&](const Highlight& highlight) { return highlight.process == lane.process; });
    return std::tuple(!highlighted, lane.process,
                      lane.kind > LaneKind::kSteps && lane.kind != LaneKind::kGaps, lane.level,
                      -entry.second);
  };
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const auto& left, const auto& right) { return rank(left) < rank(right); });
  std::map<Index, size_t> taken;
  std::vector<std::pair<Lane, int64_t>> chosen;
  for (const auto& entry : ranked) {
    if (chosen.size() < kMostLanes && ++taken[entry.first.process] <= kMostLanesOfProcess)
      chosen.push_back(entry);
  }
  return chosen;
}

class LaneThinner {
 public:
  // A `bin_width` of 0 keeps every span.
  LaneThinner(Time start, Time bin_width) : start_(start), bin_width_(bin_width) {}

  void add(const Span& span, const IntervalSet& detail) {
    const Piece single{span, 1, span.time.length()};
    const Interval* window = bin_width_ == 0 ? nullptr : detail.first_ending_after(span.time.start);
    if (bin_width_ == 0 || (window != detail.end() && window->contains(span.time.start)))
      return pieces_.push_back(single);
    // No merged piece reaches across a window of detail.
    const std::pair key(std::max<Time>(span.time.start - start_, 0) / bin_width_, window);
    if (last_ == nullptr || last_->first != key) last_ = &*bins_.try_emplace(key).first;
    Bin& bin = last_->second;
    if (single.busy >= bin_width_ && !std::exchange(bin.has_long_span, true))
      return pieces_.push_back(single);
    const Interval covered = bin.merged.count == 0 ? span.time : bin.merged.span.time;
    if (single.busy > bin.longest) {
      bin.longest = single.busy;
      bin.merged.span = span;
    }
    bin.merged.span.time = {std::min(covered.start, span.time.start), std::max(covered.end, span.time.end)};
    ++bin.merged.count;
    bin.merged.busy += single.busy;
  }

  std::vector<Piece> finish() {
    for (const auto& [key, bin] : bins_) {
      if (bin.merged.count > 0) pieces_.push_back(bin.merged);
    }
    std::stable_sort(pieces_.begin(), pieces_.end(), [](const Piece& left, const Piece& right) {
      return left.span.time.start < right.span.time.start;
    });
    return std::move(pieces_);
  }

 private:
  struct Bin {
    Piece merged;
    Time longest = -1;
    bool has_long_span = false;
  };
  using Bins = std::map<std::pair<Time, const Interval*>, Bin>;

  Time start_;
  Time bin_width_;
  std::vector<Piece> pieces_;
  Bins bins_;
  Bins::value_type* last_ = nullptr;
};

// Lanes share the budget evenly, and what a sparse one does not need goes to the others.
std::map<Lane, LaneThinner> share_out(std::vector<std::pair<Lane, int64_t>> lanes, Interval time,
                                      int64_t budget) {
  constexpr int64_t kPiecesOfBin = 2;
  std::stable_sort(lanes.begin(), lanes.end(),
                   [](const auto& left, const auto& right) { return left.second < right.second; });
  std::map<Lane, LaneThinner> thinners;
  int64_t waiting = std::ssize(lanes);
  for (const auto& [lane, count] : lanes) {
    const int64_t share = budget / waiting--;
    thinners.try_emplace(lane, time.start,
                         count <= share ? 0 : time.length() / std::max<int64_t>(share / kPiecesOfBin, 1) + 1);
    budget -= std::min(count, share);
  }
  return thinners;
}

}  // namespace

Thinned thin(const std::function<void(const SpanVisitor&)>& source, Interval time,
             const std::vector<Highlight>& highlights, int64_t budget) {
  const Census census = take_census(source, highlights);
  const std::vector<std::pair<Lane, int64_t>> lanes = choose_lanes(census, highlights);
  Thinned result{.lanes_left_out = std::ssize(census.counts) - std::ssize(lanes)};
  for (const auto& [lane, count] : lanes) result.spans += count;
  if (result.spans > budget) {
    result.detail = detail_around(highlights, census, budget / 2) & IntervalSet(time);
    budget /= 2;
  }
  std::map<Lane, LaneThinner> thinners = share_out(lanes, time, budget);
  source([&](const Lane& lane, const Span& span) {
    const auto found = thinners.find(lane);
    if (found != thinners.end()) return found->second.add(span, result.detail);
    ++result.spans_left_out;
  });
  for (auto& [lane, thinner] : thinners) {
    for (const Piece& piece : result.lanes[lane] = thinner.finish())
      result.merged += piece.count > 1 ? piece.count : 0;
  }
  return result;
}

}  // namespace gpuinject::analyze::html
