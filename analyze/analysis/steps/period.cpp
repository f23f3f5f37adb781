// Each pair of neighbouring symbols that recurs is a possible anchor: cutting the sequence at its occurrences
// gives segments. What nearly all segments hold is their core, and they are a loop if the core, taken once
// for each, explains most of the sequence. Loops nest, so several anchors can qualify, and the choice among
// them is the level that a person would call a step.
#include "analyze/analysis/steps/period.h"

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kMostAnchors = 48;
// A loop is judged by so many of its segments, each by no more than its first tokens.
constexpr size_t kMostSamples = 41;
constexpr Index kMostTokensOfSample = 20'000;

using Weights = std::vector<int64_t>;  // by symbol

struct Loop : Period {
  size_t period = 0;  // in tokens
  Weights core;
  int64_t core_weight = 0;
  double explained = 0;
  bool is_inner =
      false;  // it goes round the streams, or repeats too little to be more than the inside of a step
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
  for (size_t index = 0; index + 1 < tokens.size(); ++index) {
    if (!tokens[index].sets_up)
      ++pairs.try_emplace(pair_at(tokens, index), Seen{0, index}).first->second.count;
  }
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

std::span<const Token> judged_part(const BigVector<Token>& tokens, Index from, Index to) {
  return {tokens.begin() + from, std::min(to - from, kMostTokensOfSample)};
}

// For each symbol, the weight that nine in ten segments have of it.
Weights core_of(const std::vector<Weights>& segments) {
  Weights core(segments[0].size());
  Weights column(segments.size());
  for (size_t symbol = 0; symbol < core.size(); ++symbol) {
    std::ranges::transform(segments, column.begin(), [&](const Weights& segment) { return segment[symbol]; });
    core[symbol] = nth_smallest(column, column.size() / 10);
  }
  return core;
}

std::optional<Loop> evaluate(const BigVector<Token>& tokens, size_t symbols, int64_t total,
                             BigVector<Index> cuts) {
  BigVector<Index> evidence;
  for (Index index = 0; index + 1 < cuts.size(); ++index) {
    if (!tokens[cuts[index]].sets_up) evidence.push_back(index);
  }
  if (evidence.size() + 1 < kFewestRepetitions) return {};
  const size_t samples = std::min(evidence.size(), kMostSamples);
  std::vector<Weights> segments(samples, Weights(symbols));
  std::vector<size_t> lengths;
  std::vector<Time> times;
  int64_t exchanging = 0;
  size_t changing_stream = 0;
  std::array<int64_t, 4> exchanges{};
  for (size_t sample = 0; sample < samples; ++sample) {
    // The golden ratio spreads the samples evenly, and in step with no outer loop.
    const double place = std::fmod(static_cast<double>(sample) * std::numbers::phi, 1);
    const Index index = evidence[samples == evidence.size()
                                     ? sample
                                     : static_cast<size_t>(place * static_cast<double>(evidence.size()))];
    const Index from = cuts[index], to = cuts[index + 1];
    for (const Token& token : judged_part(tokens, from, to)) {
      segments[sample][token.symbol] += token.weight;
      ++exchanges[static_cast<size_t>(token.exchange)];
    }
    lengths.push_back(to - from);
    changing_stream += tokens[from].stream != tokens[to].stream ? 1 : 0;
    times.push_back(tokens[to].end - tokens[from].end);
    exchanging += std::any_of(&tokens[from], &tokens[to],
                              [](const Token& token) { return token.exchange != Exchange::kNone; })
                      ? 1
                      : 0;
  }
  const auto [none, somewhere, inside, outside] = exchanges;

  Loop loop{{std::move(cuts), share_of(exchanging, std::ssize(lengths)) >= kShareThatExchange &&
                                  inside <= kMostExchangesInModel * outside},
            median(lengths),
            core_of(segments)};
  loop.core_weight = std::reduce(loop.core.begin(), loop.core.end());
  const double unjudged = std::max(1.0, share_of(static_cast<int64_t>(loop.period), kMostTokensOfSample));
  loop.explained = std::min(1.0, unjudged * share_of(loop.core_weight * (std::ssize(evidence) + 1), total));
  const int64_t in_trips = kOperationsInTrip * (somewhere + inside + outside) / static_cast<int64_t>(samples);
  loop.is_inner =
      2 * changing_stream > samples ||
      (loop.core_weight < std::max(kFewestOperationsInStep, in_trips) && median(times) < kShortestLikelyStep);
  if (loop.explained < kLeastExplainedByLoop) return {};
  return loop;
}

std::vector<Loop> find_candidates(const BigVector<Token>& tokens, size_t symbols) {
  std::vector<Loop> candidates;
  const std::vector<uint64_t> anchors = choose_anchors(tokens);
  std::unordered_map<uint64_t, BigVector<Index>> cuts;
  for (const uint64_t anchor : anchors) cuts[anchor];
  for (size_t index = 0; index + 1 < tokens.size(); ++index) {
    if (const auto found = cuts.find(pair_at(tokens, index)); found != cuts.end())
      found->second.push_back(index);
  }
  int64_t total = 0;
  for (const Token& token : tokens) total += token.sets_up ? 0 : token.weight;
  for (const uint64_t anchor : anchors) {
    if (auto candidate = evaluate(tokens, symbols, total, std::move(cuts[anchor])))
      candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

// Whether `inner` is only another way to cut the same loop as `other`, or a few unequal parts of its
// repetitions. `other` explains at least as much.
bool is_shadow_of(const Loop& inner, const Loop& other) {
  const double ratio = share_of(std::ssize(inner.cuts), std::ssize(other.cuts));
  return (ratio > 1 / kSameLoop && ratio < kSameLoop) ||
         (ratio > 1 && ratio <= kMostPartsOfStep && inner.explained < kExplainedByParts * other.explained);
}

// The innermost loop that exchanges something with the host and is no inner one, else the outermost.
Loop& choose(std::vector<Loop>& candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Loop::explained);
  std::vector<Loop*> levels;
  for (Loop& candidate : candidates) {
    if (std::ranges::none_of(levels, [&](const Loop* level) { return is_shadow_of(candidate, *level); }))
      levels.push_back(&candidate);
  }
  std::ranges::sort(levels, std::greater(), &Loop::repetitions);
  const auto step =
      std::ranges::find_if(levels, [](const Loop* level) { return level->exchanges && !level->is_inner; });
  return **(step != levels.end() ? step : step - 1);
}

// Whether a segment has at least half of the core. `missing` is a copy of the core to count down in, and is
// restored.
bool holds_core(std::span<const Token> segment, const Loop& loop, Weights& missing) {
  int64_t held = 0;
  for (const Token& token : segment) {
    held += std::clamp<int64_t>(missing[token.symbol], 0, token.weight);
    missing[token.symbol] -= token.weight;
  }
  for (const Token& token : segment) missing[token.symbol] += token.weight;
  return 2 * held >= loop.core_weight;
}

// The anchor also occurs in other work, such as an evaluation between epochs, which begins no step.
void keep_cuts_that_begin_steps(const BigVector<Token>& tokens, Loop& loop) {
  Weights missing = loop.core;
  BigVector<Index> kept;
  Index end = 0;
  for (size_t index = 0; index < loop.repetitions(); ++index) {
    if (!holds_core(judged_part(tokens, loop.cuts[index], loop.cuts[index + 1]), loop, missing)) continue;
    kept.push_back(loop.cuts[index]);
    end = loop.cuts[index + 1];
  }
  kept.push_back(end);
  kept.push_back(end + loop.period);
  loop.cuts = std::move(kept);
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
void drop_unfinished_repetition(const BigVector<Token>& tokens, Loop& loop) {
  const Index from = loop.cuts[loop.cuts.size() - 2], to = loop.cuts.back();
  Weights missing = loop.core;
  const bool is_short = to - from + std::max<size_t>(loop.period / 8, 2) < loop.period;
  if (loop.repetitions() > kFewestRepetitions &&
      (is_short || !holds_core(judged_part(tokens, from, to), loop, missing)))
    loop.cuts.resize(loop.cuts.size() - 1);
}

}  // namespace

Period find_period(const BigVector<Token>& tokens, size_t symbols) {
  std::vector<Loop> candidates = find_candidates(tokens, symbols);
  if (candidates.empty()) return {};
  Loop& loop = choose(candidates);
  keep_cuts_that_begin_steps(tokens, loop);
  if (loop.repetitions() < kFewestRepetitions) return {};
  move_cuts_to_step_start(tokens, loop);
  add_last_repetition(tokens, loop);
  drop_unfinished_repetition(tokens, loop);
  return std::move(loop);
}

}  // namespace gpuinject::analyze
