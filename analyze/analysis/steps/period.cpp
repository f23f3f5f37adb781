// Each pair of neighbouring symbols that recurs is a possible anchor: cutting the sequence at its occurrences
// gives segments, and a loop shows as segments that are alike and cover most of the sequence. Loops nest, so
// several anchors can qualify, and the choice among them is the level that a person would call a step.
#include "analyze/analysis/steps/period.h"

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analyze/base/statistics.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kFewestRepetitions = 3;
constexpr size_t kMostAnchors = 48;
constexpr double kLeastCoverage = 0.5;

struct Loop {
  BigVector<Index> cuts;  // from the first segment that is like the others to the end of the last
  size_t period = 0;      // in tokens
  double coverage = 0;
  Time typical_time = 0;
  bool waits = false;

  size_t repetitions() const { return cuts.size() - 1; }
};

uint64_t pair_at(const BigVector<Token>& tokens, size_t index) {
  return uint64_t{tokens[index].symbol} << 32 | tokens[index + 1].symbol;
}

// Pairs that occur equally often belong to one loop, so the first of each count stands for them all. Counts
// that account for many tokens go first.
std::vector<uint64_t> choose_anchors(const BigVector<Token>& tokens) {
  struct Seen {
    size_t count = 0;
    size_t first = 0;
  };
  std::unordered_map<uint64_t, Seen> pairs;
  for (size_t index = 0; index + 1 < tokens.size(); ++index)
    ++pairs.try_emplace(pair_at(tokens, index), Seen{0, index}).first->second.count;
  struct Level {
    size_t tokens = 0;
    size_t first = SIZE_MAX;
    size_t last = 0;
  };
  std::map<size_t, Level> levels;
  for (const auto& [pair, seen] : pairs) {
    if (seen.count < kFewestRepetitions) continue;
    Level& level = levels[seen.count];
    level = {level.tokens + seen.count, std::min(level.first, seen.first), std::max(level.last, seen.first)};
  }
  std::vector<Level> ranked;
  ranked.reserve(levels.size());
  for (const auto& entry : levels) ranked.push_back(entry.second);
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Level& left, const Level& right) { return left.tokens > right.tokens; });
  std::vector<uint64_t> anchors;
  for (const Level& level : ranked) {
    if (anchors.size() >= kMostAnchors) break;
    anchors.push_back(pair_at(tokens, level.first));
    if (level.last != level.first) anchors.push_back(pair_at(tokens, level.last));
  }
  return anchors;
}

template <class Measure>
auto sample_segments(const BigVector<Index>& cuts, Measure measure) {
  constexpr size_t kMostSamples = 1001;
  std::vector<decltype(measure(0, 0))> values;
  const size_t stride = (cuts.size() / kMostSamples) | 1;
  for (size_t index = 0; index + 1 < cuts.size(); index += stride)
    values.push_back(measure(cuts[index], cuts[index + 1]));
  return values;
}

template <class Measure>
auto median_over_segments(const BigVector<Index>& cuts, Measure measure) {
  return median(sample_segments(cuts, measure));
}

std::optional<Loop> evaluate(const BigVector<Token>& tokens, const BigVector<Index>& cuts) {
  Loop candidate{.period =
                     median_over_segments(cuts, [](Index from, Index to) { return size_t{to - from}; })};
  const auto alike = [&](size_t index) {
    const size_t length = cuts[index + 1] - cuts[index];
    return std::max(length, candidate.period) - std::min(length, candidate.period) <= candidate.period / 8;
  };
  size_t first = cuts.size();
  size_t last = 0;
  const auto weight = [&](Index from, Index to) {
    return tokens[to].weight_before - tokens[from].weight_before;
  };
  int64_t covered = median_over_segments(cuts, weight);
  for (size_t index = 0; index + 1 < cuts.size(); ++index) {
    if (!alike(index)) continue;
    first = std::min(first, index);
    last = index;
    covered += weight(cuts[index], cuts[index + 1]);
  }
  // A first step is often longer, with set-up of its own.
  if (first > 0 && cuts[first] - cuts[first - 1] > candidate.period) --first;
  candidate.coverage =
      std::min(1.0, static_cast<double>(covered) / static_cast<double>(tokens.back().weight_before + 1));
  candidate.cuts.append(cuts.begin() + first, cuts.begin() + last + 2);
  candidate.cuts.push_back(candidate.cuts.back() + candidate.period);
  if (candidate.coverage < kLeastCoverage || candidate.repetitions() < kFewestRepetitions) return {};
  candidate.typical_time =
      median_over_segments(cuts, [&](Index from, Index to) { return tokens[to].end - tokens[from].end; });
  const std::vector<bool> waits = sample_segments(cuts, [&](Index from, Index to) {
    return std::any_of(&tokens[from], &tokens[to], [](const Token& token) { return token.waits; });
  });
  // Segments of which only some wait are the parts of a step.
  candidate.waits = 4 * std::count(waits.begin(), waits.end(), true) >= 3 * std::ssize(waits);
  return candidate;
}

std::vector<Loop> find_candidates(const BigVector<Token>& tokens) {
  std::vector<Loop> candidates;
  const std::vector<uint64_t> anchors = choose_anchors(tokens);
  std::unordered_map<uint64_t, BigVector<Index>> cuts;
  for (const uint64_t anchor : anchors) cuts[anchor];
  for (size_t index = 0; index + 1 < tokens.size(); ++index) {
    if (const auto found = cuts.find(pair_at(tokens, index)); found != cuts.end())
      found->second.push_back(index);
  }
  for (const uint64_t anchor : anchors) {
    if (auto candidate = evaluate(tokens, cuts[anchor])) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

// The innermost loop that waits for the GPU and is not very quick, else the outermost.
Loop& choose(std::vector<Loop>& candidates) {
  double best_coverage = 0;
  for (const Loop& candidate : candidates) best_coverage = std::max(best_coverage, candidate.coverage);
  std::erase_if(candidates, [&](const Loop& candidate) { return candidate.coverage < best_coverage * 0.75; });
  std::stable_sort(candidates.begin(), candidates.end(), [](const Loop& left, const Loop& right) {
    return std::pair(left.period, right.coverage) < std::pair(right.period, left.coverage);
  });
  for (Loop& candidate : candidates) {
    if (candidate.waits && candidate.typical_time >= kShortestLikelyStep) return candidate;
  }
  const auto outermost = [&](const Loop& candidate) { return candidate.period == candidates.back().period; };
  return *std::find_if(candidates.begin(), candidates.end(), outermost);
}

// The anchor lies anywhere in the step. The step begins as far back as the last repetition can move and still
// be whole, or as far as the first one resembles the second.
void move_cuts_to_step_start(const BigVector<Token>& tokens, Loop& loop) {
  const Index last_start = loop.cuts[loop.cuts.size() - 2];
  size_t whole = 0;
  while (whole < loop.period && last_start + whole < tokens.size() &&
         tokens[last_start + whole].symbol == tokens[loop.cuts[loop.cuts.size() - 3] + whole].symbol) {
    ++whole;
  }
  size_t shift = 0;
  const Index first = loop.cuts[0];
  while (shift + 1 < loop.period && shift < first &&
         tokens[first - shift - 1].symbol == tokens[loop.cuts[1] - shift - 1].symbol)
    ++shift;
  if (loop.period - whole <= first) shift = std::max(shift, (loop.period - whole) % loop.period);
  for (Index& cut : loop.cuts) cut = std::min<size_t>(cut - shift, tokens.size());
}

// An anchor that spans two repetitions does not occur in the last.
void add_last_repetition(const BigVector<Token>& tokens, Loop& loop) {
  const Index end = loop.cuts.back();
  const auto same = [](const Token& left, const Token& right) { return left.symbol == right.symbol; };
  if (end >= loop.period && end + loop.period <= tokens.size() &&
      std::equal(&tokens[end - loop.period], &tokens[end], &tokens[end], same))
    loop.cuts.push_back(end + loop.period);
}

// A trace that ends in mid-step would otherwise end with a step that is far too quick.
void drop_unfinished_repetition(Loop& loop) {
  const size_t length = loop.cuts.back() - loop.cuts[loop.cuts.size() - 2];
  if (loop.repetitions() > kFewestRepetitions && length + std::max<size_t>(loop.period / 8, 2) < loop.period)
    loop.cuts.resize(loop.cuts.size() - 1);
}

}  // namespace

BigVector<Index> find_period(const BigVector<Token>& tokens) {
  std::vector<Loop> candidates = find_candidates(tokens);
  if (candidates.empty()) return {};
  Loop& loop = choose(candidates);
  move_cuts_to_step_start(tokens, loop);
  add_last_repetition(tokens, loop);
  drop_unfinished_repetition(loop);
  return std::move(loop.cuts);
}

}  // namespace gpuinject::analyze
