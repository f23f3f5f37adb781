// Cuts the spans of a trace of any size down to a budget. Sparse lanes stay whole. In dense ones, short spans
// are merged bin by bin, except around the instants of interest.
#pragma once

#include <map>
#include <vector>

#include "analyze/render/html/spans.h"

namespace gpuinject::analyze::html {

// One span or, with a count above 1, several: then `span` covers them all and has the name of the longest.
struct Piece {
  Span span;
  int64_t count = 0;
  Time busy = 0;
};

struct Thinned {
  std::map<Lane, std::vector<Piece>> lanes;  // each by start
  IntervalSet detail;                        // where every span is kept, if any are merged elsewhere
  int64_t spans = 0;
  int64_t merged = 0;
  int64_t lanes_left_out = 0;
  int64_t spans_left_out = 0;
};

struct Highlight {
  Index process = 0;
  Interval time;
};

// The result holds at most `budget` pieces, plus a few for each lane. `source` is run twice.
Thinned thin(const std::function<void(const SpanVisitor&)>& source, Interval time,
             const std::vector<Highlight>& highlights, int64_t budget);

}  // namespace gpuinject::analyze::html
