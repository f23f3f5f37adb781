// Finds the longest stretch that ends at each place of a sequence and that a known text has too. It is a
// suffix automaton: each state stands for the stretches that end at the same places of the text.
#pragma once

#include <vector>

#include "analyze/model/events.h"

namespace gpuinject::analyze {

class StretchIndex {
 public:
  struct Match {
    Index state = 0;
    Index length = 0;
  };

  void append(Index symbol);
  Match extend(Match match, Index symbol) const;

  size_t states() const { return states_.size(); }
  // The first place of the text at which the state's stretches end.
  Index first_end(Index state) const { return states_[state].first_end; }
  // Calls `visit` with each state and with the state of its shorter endings, which end wherever it does. The
  // longer come first.
  template <class Visit>
  void from_longest(Visit visit) const {
    std::vector<std::pair<Index, Index>> by_length;
    for (Index state = 1; state < states_.size(); ++state)
      by_length.emplace_back(states_[state].length, state);
    std::ranges::sort(by_length, std::greater());
    for (const auto& [length, state] : by_length) visit(state, states_[state].shorter);
  }

 private:
  struct State {
    Index length = 0;
    Index shorter = kNone;
    Index first_end = 0;
    std::vector<std::pair<Index, Index>> next;  // a symbol and a state, by symbol
  };

  Index next(Index state, Index symbol) const;
  void set_next(Index state, Index symbol, Index target);

  std::vector<State> states_{1};
  Index last_ = 0;
};

}  // namespace gpuinject::analyze
