#include "analyze/analysis/places/places.h"

#include <fmt/core.h>

#include <cctype>
#include <cmath>

#include "analyze/analysis/knowledge/frame_origin.h"
#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/analysis/places/user_code.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/base/units.h"
#include "analyze/model/name_matching.h"

namespace gpuinject::analyze {
namespace {

// With stacks, ranges are only the fallback for a set too small to have been sampled.
constexpr int64_t kMostFallbackItems = 1000;
// One operator of a backward pass seldom takes more than this many times as long as its forward pass.
constexpr double kBackwardOverForward = 4;

// "lm_head (aten::mm, bf16 8192×768 by 768×50257)"
std::string describe_origin(const Origin& origin) {
  const std::string shapes = describe_shapes(origin);
  const std::string work = operator_kind(origin) + (shapes.empty() ? "" : ", ") + shapes;
  if (origin.module.empty() || work.empty()) return origin.folded_module + work;
  return fmt::format("{} ({})", origin.folded_module, work);
}

}  // namespace

Places::Places(const Trace& trace) : trace_(trace), facts_(trace), user_frames_(first_user_frames(trace)) {
  for (const Process& process : trace.processes) {
    for (const HostSample& sample : process.host_samples) sampled_threads_.emplace(&process, sample.thread);
  }
  std::map<std::string, size_t> namesakes;
  for (const RangeName& range : trace.range_names) ++namesakes[without_counter(range.name)];
  for (const RangeName& range : trace.range_names) {
    const std::string stem = without_counter(range.name);
    // A number that is part of a word, as in layer3, names a place of its own.
    const bool is_numbered = stem != range.name && namesakes[stem] > 1 &&
                             std::isdigit(static_cast<unsigned char>(range.name[stem.size()])) == 0;
    range_labels_.push_back(is_numbered ? stem : range.name);
  }
}

// A model's own lines say more than the framework's operator under them, but that says more than nothing.
std::vector<Index> Places::library_frames(Index stack) const {
  const Index user = user_frame(stack);
  std::vector<Index> frames;
  Index in_framework = kNone;
  for (; stack != kNone && trace_.stacks[stack].frame != user; stack = trace_.stacks[stack].caller) {
    const Index index = trace_.stacks[stack].frame;
    const schema::Frame& frame = trace_.frames[index];
    const Activities activities = facts_.of_frame(index);
    if ((activities & kInBackward) != 0) return {};
    if (frame.language != "python" || (activities & kOnlyWraps) != 0) continue;
    if ((activities & kNamesItsWork) != 0 || origin_of(frame) == FrameOrigin::kPackage) {
      if (std::ranges::find(frames, index) == frames.end()) frames.push_back(index);
    } else if (facts_.is_in_library(index)) {
      in_framework = index;
    }
  }
  if (frames.empty() && in_framework != kNone) frames.push_back(in_framework);
  return frames;
}

Place Places::place_of(Index stack) const {
  const schema::Frame& frame = trace_.frames[user_frame(stack)];
  const std::vector<Index> inner = library_frames(stack);
  const bool is_model = !inner.empty() && origin_of(trace_.frames[inner[0]]) == FrameOrigin::kPackage;
  return {.label = frame_label(frame),
          .source_line = frame.source_line,
          .stack = stack,
          .inside = is_model ? frame_label(trace_.frames[inner[0]]) : ""};
}

Index Places::python_thread(const Process& process, Index thread) const {
  if (sampled_threads_.contains({&process, thread})) return thread;
  for (Index main = 0; main < process.threads.size(); ++main) {
    if (process.threads[main].tid == process.info.pid) return main;
  }
  return thread;
}

void PlaceTally::Weight::operator+=(const Weight& other) {
  count += other.count;
  time += other.time;
  for (size_t index = 0; index < sums.values.size(); ++index) sums.values[index] += other.sums.values[index];
  if (other.cost_of_example <= cost_of_example) return;
  cost_of_example = other.cost_of_example;
  sums.example = other.sums.example;
}

Figures PlaceTally::Weight::means() const {
  Figures means = sums;
  for (double& value : means.values) value = count > 0 ? value / count : 0;
  return means;
}

PlaceTally::Weight PlaceTally::weigh(double count, double time) const {
  Weight weight{count, time, next_, time / count};
  for (double& value : weight.sums.values) value *= count;
  return weight;
}

void PlaceTally::add_item(const Process& process, Index thread, Time when, Time cost) {
  ++items_;
  time_ += cost;
  all_ += weigh(1, static_cast<double>(cost));
  if (has_user_frame_ && items_ > kMostFallbackItems) return;
  ++items_by_range_;
  Key names{kNone, kNone};
  process.threads[thread].visit_ranges_at(when, [&](const Range& range) {
    (places_->trace().range_names[range.name].is_operator() ? names.second : names.first) = range.name;
    return names.first == kNone;
  });
  if (names == Key{kNone, kNone}) return;
  ranges_[names] += weigh(1, static_cast<double>(cost));
}

void PlaceTally::add_stack(Index stack, double count, double time) {
  stacks_[{stack, kNone}] += weigh(count, time);
  has_user_frame_ |= places_->user_frame(stack) != kNone;
}

void PlaceTally::add_sample(const Process& process, Index call, Time cost, double share) {
  const Index index = process.calls[call].stack_sample;
  const uint32_t weight = index == kNone ? 0 : process.stack_samples[index].weight;
  sampled_ |= weight != 1;
  if (weight == 0) return;
  const double count = share * weight;
  add_stack(process.stack_samples[index].stack, count, count * static_cast<double>(cost));
}

void PlaceTally::add_call(const Process& process, Index call, Time cost) {
  add_item(process, process.thread_of(process.calls[call]), process.calls[call].start, cost);
  add_sample(process, call, cost, 1);
}

void PlaceTally::add_operation(const Process& process, const Operation& operation, Time cost) {
  const Origin& origin = places_->trace().origin(operation.origin);
  if (operation.origin != kNone) origins_[operation.origin] += static_cast<double>(cost);
  if (operation.call == kNone) return;
  if (!places_->is_placed(origin)) return add_call(process, operation.call, cost);
  add_stack(origin.stack, 1, static_cast<double>(cost));
  add_item(process, process.thread_of(process.calls[operation.call]), operation.issued, cost);
}

void PlaceTally::add_stall(const Process& process, const Waits& waits, const Stall& stall, Time cost) {
  add_item(process, stall.thread, stall.start, cost);
  // Only the first of a run of polls is linked to its stack, and a helper thread's says nothing.
  const auto has_own_stack = [](const Wait& wait) {
    return wait.kind != WaitKind::kPolling && wait.kind != WaitKind::kHandedOff;
  };
  int calls = 0;
  for_each_wait(waits, stall, [&](const Wait& wait) { calls += has_own_stack(wait) ? 1 : 0; });
  for_each_wait(waits, stall, [&](const Wait& wait) {
    if (has_own_stack(wait)) add_sample(process, wait.call, cost, 1.0 / calls);
  });
  if (calls > 0) return;
  const Index call = waits.all[stall.first_wait].call;
  // A thread that a host function wakes was sampled while it slept.
  const HostSample* sample =
      std::ranges::lower_bound(process.host_samples, stall.start, {}, &HostSample::time);
  while (sample != process.host_samples.end() && sample->time < stall.end && sample->thread != stall.thread)
    ++sample;
  if (process.calls[call].stack_sample == kNone && sample != process.host_samples.end() &&
      sample->time < stall.end) {
    add_stack(sample->stack, 1, static_cast<double>(cost));
  } else {
    add_sample(process, call, cost, 1);
  }
}

Index PlaceTally::user_stack_of(const Process& process, Index call) const {
  if (call == kNone || process.calls[call].stack_sample == kNone) return kNone;
  const Index stack = process.stack_samples[process.calls[call].stack_sample].stack;
  return places_->user_frame(stack) == kNone ? kNone : stack;
}

void PlaceTally::add_host_time(const Process& process, Index thread, Interval time, Index call_before,
                               Index call_after) {
  add_item(process, thread, time.start + time.length() / 2, time.length());
  const auto length = static_cast<double>(std::max<Time>(time.length(), 1));
  const auto earlier = [&](const HostSample& sample) { return sample.time < time.start; };
  for (const HostSample* sample =
           std::partition_point(process.host_samples.begin(), process.host_samples.end(), earlier);
       sample != process.host_samples.end() && sample->time < time.end; ++sample) {
    if (sample->thread != places_->python_thread(process, thread) || sample->weight <= 0) continue;
    const auto weight = static_cast<double>(sample->weight);
    add_stack(sample->stack, weight / length, weight);
  }
  sampled_ = of_host_time_ = true;

  const Key around{user_stack_of(process, call_after), user_stack_of(process, call_before)};
  if (around.first == kNone || around.second == kNone) return;
  between_[around] += weigh(1, length);
  // A range that lies between the two calls tells what was done there, and any range tells more than one line
  // twice.
  const Thread& owner = process.threads[thread];
  const Index range = owner.range_at(time.start + time.length() / 2);
  const bool is_named =
      range != kNone && (places_->user_frame(around.first) == places_->user_frame(around.second) ||
                         (owner.ranges[range].start >= process.calls[call_before].end &&
                          owner.ranges[range].end <= process.calls[call_after].start));
  named_by_range_ += is_named ? time.length() : -time.length();
}

Place PlaceTally::stack_place(Key stacks) const {
  const Index index = places_->user_frame(stacks.first);
  if (index == kNone) return {};
  const std::vector<schema::Frame>& frames = places_->trace().frames;
  if (stacks.second == kNone || places_->user_frame(stacks.second) == index)
    return {frame_label(frames[index]), frames[index].source_line, stacks.first};
  const schema::Frame& before = frames[places_->user_frame(stacks.second)];
  return {fmt::format("between {} and {}", frame_label(before), frame_label(frames[index])), "",
          stacks.first};
}

Place PlaceTally::range_place(Key ranges) const {
  if (ranges.first == kNone) return {places_->range_label(ranges.second)};
  const std::string range = "range " + places_->range_label(ranges.first);
  if (ranges.second == kNone) return {range};
  const std::string& operation = places_->range_label(ranges.second);
  return {.label = fmt::format("{} in {}", operation, range), .inside = operation};
}

PlaceTally::OriginsByLine PlaceTally::origins_by_line() const {
  const Trace& trace = places_->trace();
  OriginsByLine lines;
  for (const auto& entry : origins_) {
    const Origin& origin = trace.origins[entry.first];
    if (origin.operator_name.empty() && origin.module.empty()) continue;
    lines[places_->is_placed(origin) ? frame_label(trace.frames[places_->user_frame(origin.stack)]) : ""]
        .push_back(entry);
  }
  return lines;
}

void PlaceTally::name_origins(Place& place, const OriginsByLine& lines) const {
  const Trace& trace = places_->trace();
  const auto time = static_cast<double>(place.time);
  // The passes of a module, and the layers of a kind, count together.
  struct Sum {
    double time = 0;
    std::pair<double, Index> costliest{-1, kNone};
  };
  std::map<std::string_view, Sum> modules;
  const auto add_line = [&](const std::string& label) {
    const auto line = lines.find(label);
    if (line == lines.end()) return;
    for (const auto& [index, own] : line->second) {
      const Origin& origin = trace.origins[index];
      Sum& sum = modules[origin.folded_module];
      // Its forward pass has the shapes that the user wrote.
      sum = {sum.time + own,
             std::max(sum.costliest, {origin.backward.empty() ? own : own / kBackwardOverForward, index})};
    }
  };
  add_line(place.label);
  // One with no stack may be anywhere, so it counts only for a place that has most of the time.
  if (2 * time > static_cast<double>(time_)) add_line("");
  if (modules.empty()) return;
  const Sum& most =
      std::ranges::max_element(modules, {}, [](const auto& entry) { return entry.second.time; })->second;
  const Origin& origin = trace.origins[most.costliest.second];
  place.inside = describe_origin(origin);
  if (const std::string line = places_->is_placed(origin) ? places_->place_of(origin.stack).inside : "";
      !line.empty())
    place.inside += " at " + line;
  if (most.time < kShareInside * time && modules.size() > 1)
    place.inside += ", and " + counted(std::ssize(modules) - 1, "other module");
}

std::vector<Place> PlaceTally::places() const {
  const bool by_range = !has_user_frame_ && (between_.empty() || named_by_range_ > 0);
  const std::map<Key, Weight>& weights = by_range ? ranges_ : has_user_frame_ ? stacks_ : between_;
  Weight total;
  for (const auto& entry : weights) total += entry.second;
  // Gaps too short to have their calls' stacks may be of another kind, so the others do not stand for them.
  const bool estimated = by_range ? items_by_range_ < items_ : has_user_frame_ && sampled_;
  // Samples of host time miss the short stretches, so they do not stand for all.
  const bool scales = estimated && (by_range || !of_host_time_);
  const double count_scale = scales ? static_cast<double>(items_) / total.count : 1;
  const double time_scale = scales && total.time > 0 ? static_cast<double>(time_) / total.time : 1;

  // Many stacks lead to one line; the costliest is shown for it.
  struct Sum {
    Place place;
    Weight weight;
    double costliest = -1;
    std::map<Index, double> inside;
  };
  std::map<std::string, Sum> by_label;
  for (const auto& [key, weight] : weights) {
    const Place place = by_range ? range_place(key) : stack_place(key);
    if (place.label.empty()) continue;
    Sum& sum = by_label[place.label];
    sum.weight += weight;
    if (!by_range) {
      for (const Index frame : places_->library_frames(key.first)) sum.inside[frame] += weight.time;
    }
    if (weight.time <= sum.costliest) continue;
    sum.place = place;
    sum.costliest = weight.time;
  }
  const OriginsByLine origins = origins_by_line();
  std::vector<Place> places;
  for (auto& [label, sum] : by_label) {
    sum.place.count = std::max<int64_t>(1, std::llround(sum.weight.count * count_scale));
    sum.place.time = std::llround(sum.weight.time * time_scale);
    sum.place.estimated = estimated;
    const std::vector<Index> inner =
        by_range ? std::vector<Index>() : places_->library_frames(sum.place.stack);
    const auto holds_most = [&, &sum = sum](Index frame) {
      return sum.inside[frame] >= kShareInside * sum.weight.time;
    };
    if (!inner.empty()) {
      const auto found = std::ranges::find_if(inner, holds_most);
      sum.place.inside = frame_label(places_->trace().frames[found == inner.end() ? inner[0] : *found]);
    }
    sum.place.typical = sum.weight.means();
    name_origins(sum.place, origins);
    places.push_back(std::move(sum.place));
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
