// Everything that the page's timeline can draw, as spans in lanes.
#pragma once

#include <functional>
#include <tuple>

#include "analyze/analysis/run.h"

namespace gpuinject::analyze::html {

// In the order of the page, within a process, a thread or the GPUs.
enum class LaneKind : uint8_t { kHoles, kSteps, kRanges, kSamples, kStates, kCalls, kStalls, kStream, kGaps };

struct Lane {
  Index process = 0;
  LaneKind kind{};
  Index owner = 0;  // a thread, a stream or a GPU, by the kind
  Index level = 0;  // of nested or overlapping spans

  bool on_thread() const { return kind >= LaneKind::kRanges && kind <= LaneKind::kStalls; }
  // The lanes of one thread stay together.
  auto order() const {
    return std::tuple(process, on_thread() ? LaneKind::kRanges : kind, owner, kind, level);
  }
  bool operator<(const Lane& other) const { return order() < other.order(); }
};

// The page has a colour for each.
enum class Tone : uint8_t {
  kStep,
  kRange,
  kLaunch,
  kWait,
  kCall,
  kStall,
  kKernel,
  kCopy,
  kCollective,
  kGap,
  kHole,
  kSample,
  kState
};

struct Span {
  Interval time;
  Tone tone{};
  Index name = 0;  // among the trace's names for the tone; a sample's stack; a state's Why; for a step,
                   // whether it is warm-up
  const Operation* operation = nullptr;
  int64_t amount = 0;  // the polls of a call, the number of a step, the idle time after a stall
};

// Shorter gaps are the spacing of queued work.
inline constexpr Time kShortestGapShown = 10 * kMicrosecond;

using SpanVisitor = std::function<void(const Lane&, const Span&)>;
void for_each_span(const Run& run, const SpanVisitor& visit);

}  // namespace gpuinject::analyze::html
