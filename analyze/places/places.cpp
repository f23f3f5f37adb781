#include "analyze/places/places.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/output/units.h"
#include "analyze/places/user_code.h"

namespace gpuinject::analyze {
namespace {

// With stacks, ranges are only the fallback for a set too small to have been sampled.
constexpr int64_t kMostFallbackItems = 1000;

bool is_operator(const RangeName& range) {
  return range.kind == schema::RangeKind::kOperator || range.name.find("::") != std::string::npos;
}

}  // namespace

Places::Places(const Trace& trace) : trace_(trace), user_frames_(first_user_frames(trace)) {}

void PlaceTally::add_item(const Process& process, Index thread, Time when, Time cost) {
  ++items_;
  time_ += cost;
  if (!frames_.empty() && items_ > kMostFallbackItems) return;
  ++items_by_range_;
  const Thread& owner = process.threads[thread];
  Key names{kNone, kNone};
  for (Index range = owner.range_at(when); range != kNone && names.first == kNone;
       range = owner.ranges[range].parent) {
    const Index name = owner.ranges[range].name;
    (is_operator(places_->trace().range_names[name]) ? names.second : names.first) = name;
  }
  if (names == Key{kNone, kNone}) return;
  ranges_[names].count += 1;
  ranges_[names].time += static_cast<double>(cost);
}

void PlaceTally::add_frames(Key frames, Index stack, double count, double time) {
  Weight& weight = frames_[frames];
  weight.count += count;
  weight.time += time;
  if (weight.stack == kNone) weight.stack = stack;
}

void PlaceTally::add_sample(const Process& process, Index call, Time cost, double share) {
  const Index index = process.calls[call].stack_sample;
  sampled_ |= index == kNone || process.stack_samples[index].weight > 1;
  if (index == kNone) return;
  const StackSample& sample = process.stack_samples[index];
  const double count = share * sample.weight;
  add_frames({places_->user_frame(sample.stack), kNone}, sample.stack, count,
             count * static_cast<double>(cost));
}

void PlaceTally::add_call(const Process& process, Index call, Time cost) {
  add_item(process, process.thread_of(process.calls[call]), process.calls[call].start, cost);
  add_sample(process, call, cost, 1);
}

void PlaceTally::add_stall(const Process& process, const Waits& waits, const Stall& stall, Time cost) {
  add_item(process, stall.thread, stall.start, cost);
  // Polls are not sampled, and a helper thread's stack says nothing about the program.
  const auto has_own_stack = [](const Wait& wait) {
    return wait.kind != WaitKind::kPolling && wait.kind != WaitKind::kHandedOff;
  };
  int calls = 0;
  for_each_wait(waits, stall, [&](const Wait& wait) { calls += has_own_stack(wait) ? 1 : 0; });
  for_each_wait(waits, stall, [&](const Wait& wait) {
    if (has_own_stack(wait)) add_sample(process, wait.call, cost, 1.0 / calls);
  });
  if (calls == 0) add_sample(process, waits.all[stall.first_wait].call, cost, 1);
}

Index PlaceTally::user_frame_of(const Process& process, Index call) const {
  if (call == kNone || process.calls[call].stack_sample == kNone) return kNone;
  return places_->user_frame(process.stack_samples[process.calls[call].stack_sample].stack);
}

void PlaceTally::add_host_time(const Process& process, Index thread, Interval time, Index call_before,
                               Index call_after) {
  add_item(process, thread, time.start + time.length() / 2, time.length());
  const auto earlier = [&](const HostSample& sample) { return sample.time < time.start; };
  const HostSample* const first =
      std::partition_point(process.host_samples.begin(), process.host_samples.end(), earlier);
  const HostSample* last = first;
  double samples = 0;
  for (; last != process.host_samples.end() && last->time < time.end; ++last)
    samples += last->thread == thread ? 1 : 0;
  const auto length = static_cast<double>(time.length());
  for (const HostSample* sample = first; sample != last; ++sample) {
    if (sample->thread == thread)
      add_frames({places_->user_frame(sample->stack), kNone}, sample->stack, 1 / samples, length / samples);
  }
  const Key around{user_frame_of(process, call_before), user_frame_of(process, call_after)};
  const bool bracketed = samples == 0 && around.first != kNone && around.second != kNone;
  if (bracketed)
    add_frames(around, process.stack_samples[process.calls[call_after].stack_sample].stack, 1, length);
  sampled_ |= !bracketed;
}

Place PlaceTally::frame_place(Key frames) const {
  if (frames.first == kNone) return {};
  const schema::Frame& frame = places_->trace().frames[frames.first];
  if (frames.second == kNone) return {frame_label(frame), frame.source_line};
  return {fmt::format("between {} and {}", frame_label(frame),
                      frame_label(places_->trace().frames[frames.second]))};
}

Place PlaceTally::range_place(Key ranges) const {
  const std::vector<RangeName>& names = places_->trace().range_names;
  if (ranges.first == kNone) return {names[ranges.second].name};
  if (ranges.second == kNone) return {"range " + names[ranges.first].name};
  return {fmt::format("{} in range {}", names[ranges.second].name, names[ranges.first].name)};
}

std::vector<Place> PlaceTally::places() const {
  const bool by_frame = std::any_of(frames_.begin(), frames_.end(),
                                    [](const auto& entry) { return entry.first.first != kNone; });
  const std::map<Key, Weight>& weights = by_frame ? frames_ : ranges_;
  Weight total;
  for (const auto& entry : weights)
    total = {total.count + entry.second.count, total.time + entry.second.time};
  const bool estimated = by_frame ? sampled_ : items_by_range_ < items_;
  const double count_scale = estimated ? static_cast<double>(items_) / total.count : 1;
  const double time_scale = estimated && total.time > 0 ? static_cast<double>(time_) / total.time : 1;

  // Several addresses can be one line.
  std::map<std::string, std::pair<Place, Weight>> by_label;
  for (const auto& [key, weight] : weights) {
    const Place place = by_frame ? frame_place(key) : range_place(key);
    if (place.label.empty()) continue;
    Weight& sum =
        by_label.try_emplace(place.label, place, Weight{.stack = weight.stack}).first->second.second;
    sum.count += weight.count;
    sum.time += weight.time;
  }
  std::vector<Place> places;
  for (const auto& [label, entry] : by_label) {
    const auto& [place, sum] = entry;
    places.push_back({label, place.source_line, sum.stack,
                      std::max<int64_t>(1, std::llround(sum.count * count_scale)),
                      std::llround(sum.time * time_scale), estimated && by_label.size() > 1});
  }
  std::stable_sort(places.begin(), places.end(), [](const Place& left, const Place& right) {
    return std::pair(left.time, left.count) > std::pair(right.time, right.count);
  });
  return places;
}

std::string describe_places(const std::vector<Place>& places, size_t most) {
  if (places.size() == 1) return places[0].label;
  std::string text;
  for (size_t index = 0; index < std::min(most, places.size()); ++index) {
    const Place& place = places[index];
    text += fmt::format("{}{} ({}{})", index > 0 ? ", " : "", place.label, place.estimated ? "≈" : "",
                        format_count(place.count));
  }
  return places.size() > most ? fmt::format("{}, {} more", text, places.size() - most) : text;
}

std::vector<std::string> describe_stack(const Trace& trace, Index stack) {
  std::vector<std::string> labels;
  for (; stack != kNone; stack = trace.stacks[stack].caller)
    labels.push_back(frame_label(trace.frames[trace.stacks[stack].frame]));
  return labels;
}

}  // namespace gpuinject::analyze
