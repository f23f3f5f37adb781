// Collectives matched across ranks. They start apart and end together, so their ends tell which belong
// together and how far the ranks' clocks differ, and their starts then tell who came late.
#pragma once

#include <span>
#include <vector>

#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

struct Collective {
  Index name = 0;  // any number that is the same for the same kernel on every rank
  Time start = 0;
  Time end = 0;
};

// One rank's collectives, in any order and on its own clock.
using Collectives = std::vector<Collective>;

// Sums over the collectives of one rank that were matched.
struct Lateness {
  int64_t matched = 0;
  int64_t times_last = 0;
  Time late = 0;          // how long after the median rank it started; of two ranks, after the other
  Time held_up = 0;       // how long all the others waited for it alone
  Time waited = 0;        // how long it waited for the last rank
  Index leader = 0;       // the rank that it was matched with, or itself
  Time clock_offset = 0;  // how far its clock is ahead of that one's
};

// One collective that at least two ranks took part in.
struct Meeting {
  Index last_rank = 0;
  Index collective = 0;  // in that rank's list
  Index ranks = 0;
  Time spread = 0;   // from the first start to the last
  Time held_up = 0;  // from the last start but one to the last
};

struct CollectiveMatch {
  std::vector<Lateness> ranks;
  std::vector<Meeting> meetings;
  Index latest = kNone;  // the rank with the most `late` time, if any has some
};

// The lists may begin and end at different collectives and have holes, and the clocks may differ and drift.
CollectiveMatch match_collectives(std::span<const Collectives> ranks);

// A process and one GPU that it uses. Most processes are one rank; one that drives several GPUs is several.
struct Rank {
  Index process = 0;
  Index gpu = 0;
  int64_t device = 0;
};

// In the order of Trace::processes. Only those with GPU work.
std::vector<Rank> ranks_of(const Trace& trace);
// The selected collectives of each; their names are in Trace::operation_names.
std::vector<Collectives> collectives_of(const Trace& trace, std::span<const Rank> ranks);
// "rank 3" or "pid 1234", and "pid 1234 GPU 1" where the process has several.
std::string rank_label(const Trace& trace, std::span<const Rank> ranks, Index rank);

}  // namespace gpuinject::analyze
