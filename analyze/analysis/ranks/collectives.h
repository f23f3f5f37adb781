// Collectives matched across ranks. They start apart and end together, so their ends tell which belong
// together and how far the ranks' clocks differ, and their starts then tell who came late.
#pragma once

#include <span>
#include <vector>

#include "analyze/model/events.h"

namespace gpuinject::analyze {

// What a rank has done up to the end of a collective. These stay exact where collectives are left out.
struct RunningTotals {
  Time in_collectives = 0;
  Time exposed = 0;     // the part of that with no other kernel beside it
  Time other_work = 0;  // on the GPU
};

struct Collective {
  Index name = 0;  // any number that is the same for the same kernel on every rank
  Time start = 0;
  Time end = 0;
  RunningTotals so_far;
  Time longest = 0;        // of this one and those left out just before it
  bool after_gap = false;  // the one of the same name before it was left out
  bool steady = true;      // it is in the main part of its process
};

// One rank's collectives, or a sample of them, by end and on its own clock.
using Collectives = std::vector<Collective>;

// Sums over the collectives of one rank that were matched.
struct Lateness {
  int64_t matched = 0;
  int64_t times_last = 0;
  Time late = 0;     // how long after the median rank it started; of two ranks, after the other
  Time held_up = 0;  // how long all the others waited for it alone
  Time waited = 0;   // how long it waited for the last rank
};

// One collective that at least two ranks took part in.
struct Meeting {
  Index last_rank = 0;
  Index collective = 0;  // in that rank's list
  Index ranks = 0;
  Time spread = 0;  // from the first start to the last
};

struct RankClock {
  Time ahead = 0;     // of the first rank of its group
  Time residual = 0;  // the median of how far its ends still differ
};

// Ranks that take part in the same collectives.
struct RankGroup {
  std::vector<Index> members;  // in order
  // Those that share enough of them to be compared, and where the steady collectives that all of these share
  // are in the list of each.
  std::vector<Index> compared;
  std::vector<std::vector<Index>> shared;
};

struct CollectiveMatch {
  std::vector<Lateness> ranks;
  std::vector<Lateness> steady_ranks;  // the same, of the steady collectives alone
  std::vector<RankClock> clocks;
  std::vector<Meeting> meetings;
  std::vector<RankGroup> groups;  // the largest first
};

// The lists may begin and end at different collectives and have holes, and the clocks may differ and drift.
CollectiveMatch match_collectives(std::span<const Collectives> ranks);

}  // namespace gpuinject::analyze
