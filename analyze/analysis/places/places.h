// Where in the user's program a set of calls, or of stretches of host time, came from: a line where stacks
// were sampled, else the enclosing range or operator.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <array>
#include <cmath>
#include "analyze/analysis/knowledge/program_facts.h"
#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// What a cause tells of one item, so that a finding can describe the items of the line that it names.
struct Figures {
  std::array<double, 3> values{};
  Index example = kNone;  // the cause's own number for the item

  Time time(size_t index) const { return std::llround(values[index]); }
};

template <class... Values>
Figures figures_of(size_t example, Values... values) {
  return {{static_cast<double>(values)...}, static_cast<Index>(example)};
}

struct Place {
  std::string label;        // "train.py:41 in evaluate", or "range prepare"
  std::string source_line;  // its text, where known
  Index stack = kNone;      // a whole stack that leads there
  int64_t count = 0;
  Time time = 0;
  bool estimated = false;  // count and time are scaled up from samples
  std::string inside;      // the library's line, or the operator, in which most of the time goes
  Figures typical;         // the means of its items, and the costliest of them
};

// What all tallies of one trace share.
class Places {
 public:
  explicit Places(const Trace& trace);

  const Trace& trace() const { return trace_; }
  const ProgramFacts& facts() const { return facts_; }
  // The frames of libraries below the user's own that say something, the innermost first.
  std::vector<Index> library_frames(Index stack) const;
  // Its name, without the number of a step.
  const std::string& range_label(Index name) const { return range_labels_[name]; }
  Index user_frame(Index stack) const { return user_frames_[stack]; }
  bool is_placed(const Origin& origin) const {
    return origin.stack != kNone && user_frame(origin.stack) != kNone;
  }
  // Of a stack with a frame of the user's.
  Place place_of(Index stack) const;
  // Whose host samples tell what `thread` was waiting for: its own, or the main thread's if it runs no
  // Python.
  Index python_thread(const Process& process, Index thread) const;

 private:
  const Trace& trace_;
  ProgramFacts facts_;
  std::vector<Index> user_frames_;
  std::vector<std::string> range_labels_;
  std::set<std::pair<const Process*, Index>> sampled_threads_;
};

// Each add_ counts one item and the time that it cost.
class PlaceTally {
 public:
  explicit PlaceTally(const Places& places) : places_(&places) {}

  // Gives the figures of the item that is added next.
  PlaceTally& with(const Figures& figures) {
    next_ = figures;
    return *this;
  }
  void add_call(const Process& process, Index call, Time cost);
  // By its origin where that has a stack, else by its launch.
  void add_operation(const Process& process, const Operation& operation, Time cost);
  void add_stall(const Process& process, const Waits& waits, const Stall& stall, Time cost);
  // Host time of one thread between two of its calls, either of which may be kNone.
  void add_host_time(const Process& process, Index thread, Interval time, Index call_before,
                     Index call_after);

  // The costliest first. Empty where the trace has neither stacks nor ranges there.
  std::vector<Place> places() const;
  // The figures of the first of these places. Where samples found no other, all items say more than they do.
  Figures typical(const std::vector<Place>& places) const {
    return places.empty() || (places.size() == 1 && places[0].estimated) ? all_.means() : places[0].typical;
  }

 private:
  struct Weight {
    double count = 0;
    double time = 0;

    Figures sums;
    double cost_of_example = -1;

    void operator+=(const Weight& other);
    Figures means() const;
  };
  using Key = std::pair<Index, Index>;
  // Each with its time. Those with no line are under "".
  using OriginsByLine = std::map<std::string, std::vector<std::pair<Index, double>>>;

  Weight weigh(double count, double time) const;
  void add_item(const Process& process, Index thread, Time when, Time cost);
  void add_sample(const Process& process, Index call, Time cost, double share);
  void add_stack(Index stack, double count, double time);
  Index user_stack_of(const Process& process, Index call) const;
  Place stack_place(Key stacks) const;
  Place range_place(Key ranges) const;
  OriginsByLine origins_by_line() const;
  void name_origins(Place& place, const OriginsByLine& lines) const;

  const Places* places_;
  Figures next_;
  Weight all_;
  int64_t items_ = 0;
  Time time_ = 0;
  int64_t items_by_range_ = 0;
  Time named_by_range_ = 0;  // less the host time that the calls around it place better
  bool sampled_ = false;
  bool of_host_time_ = false;
  bool has_user_frame_ = false;
  // The first of these that has a place is used.
  std::map<Key, Weight> stacks_;
  std::map<Key, Weight> between_;    // the stacks of the calls after and before host time
  std::map<Index, double> origins_;  // the time of each, which tells what is inside a place
  std::map<Key, Weight> ranges_;     // the names of the user's range and of the operator in it
};

// "train.py:41 in evaluate (≈200,000), train.py:43 in evaluate (≈100,000)"
std::string describe_places(const std::vector<Place>& places, size_t most);
// The labels of a stack's frames, innermost first.
std::vector<std::string> describe_stack(const Trace& trace, Index stack);

}  // namespace gpuinject::analyze
