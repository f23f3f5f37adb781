#include "analyze/analysis/operators/stretch_index.h"

namespace gpuinject::analyze {

Index StretchIndex::next(Index state, Index symbol) const {
  const auto& edges = states_[state].next;
  const auto edge = std::ranges::lower_bound(edges, std::pair(symbol, Index{0}));
  return edge != edges.end() && edge->first == symbol ? edge->second : kNone;
}

void StretchIndex::set_next(Index state, Index symbol, Index target) {
  auto& edges = states_[state].next;
  auto edge = std::ranges::lower_bound(edges, std::pair(symbol, Index{0}));
  if (edge == edges.end() || edge->first != symbol) edge = edges.emplace(edge, symbol, 0);
  edge->second = target;
}

void StretchIndex::append(Index symbol) {
  const Index place = states_[last_].length;
  Index state = std::exchange(last_, states_.size());
  states_.push_back({place + 1, 0, place});
  for (; state != kNone && next(state, symbol) == kNone; state = states_[state].shorter)
    set_next(state, symbol, last_);
  if (state == kNone) return;
  const Index known = next(state, symbol);
  states_[last_].shorter = known;
  if (states_[known].length == states_[state].length + 1) return;
  // Only the shorter stretches of `known` end here too, so they get a state of their own.
  const Index split = states_.size();
  states_.push_back(states_[known]);
  states_[split].length = states_[state].length + 1;
  states_[known].shorter = states_[last_].shorter = split;
  for (; state != kNone && next(state, symbol) == known; state = states_[state].shorter)
    set_next(state, symbol, split);
}

StretchIndex::Match StretchIndex::extend(Match match, Index symbol) const {
  for (;;) {
    if (const Index state = next(match.state, symbol); state != kNone) return {state, match.length + 1};
    if (match.state == 0) return {};
    match.state = states_[match.state].shorter;
    match.length = states_[match.state].length;
  }
}

}  // namespace gpuinject::analyze
