#include "analyze/analysis/replay/replay.h"

#include <map>

#include "analyze/analysis/replay/capacity.h"
#include "analyze/analysis/replay/critical_path.h"

namespace gpuinject::analyze {
namespace {

// A call, or a whole wait of several calls, as measured.
struct Node {
  Index call = kNone;
  Index thread = 0;
  Interval time;
  const Wait* wait = nullptr;
};

// The last thing that happened on a thread or a GPU: when it was measured, and when it is now.
struct Latest {
  Index index = kNone;
  Interval measured;
  Interval replayed;
};

class Replayer {
 public:
  Replayer(const Trace& trace, const Process& process, const Waits& waits,
           const BigVector<Dependency>& dependencies, const Edits& change, PathRecord* path)
      : trace_(trace),
        process_(process),
        waits_(waits),
        dependencies_(dependencies),
        change_(change),
        path_(path),
        removed_host_time_(change.removed_host_time()) {}

  Time replay(Interval interval, const PathVisitor& visit_path) {
    begin(interval);
    for (Index index = process_.first_call_from(interval.start);
         index < process_.calls.size() && process_.calls[index].start < interval.end; ++index) {
      const Node node = node_at(index);
      if (node.call == kNone) continue;
      run_unattached_operations(process_.calls[index].start);
      run_node(node);
    }
    run_unattached_operations(interval.end);
    const Time length = finish(interval, visit_path) - interval.start;
    Time least = 0;
    for (const GpuCapacity& capacity : capacities_) least = std::max(least, capacity.least_time());
    if (least > length && visit_path) visit_path({PathPiece::Kind::kFullGpu, kNone, least - length});
    return std::max(length, least);
  }

 private:
  void begin(Interval interval) {
    untouched_ = {kNone, {interval.start, interval.start}, {interval.start, interval.start}};
    host_ = &untouched_;
    threads_.clear();
    interval_end_ = interval.end;
    capacities_.assign(trace_.gpus.size(), {});
    gpus_.assign(trace_.gpus.size(), {kNone, {-kForever, -kForever}, {-kForever, -kForever}});
    host_thread_ = kNone;
    first_operation_ = process_.first_operation_issued_from(interval.start);
    ends_.clear();
    if (path_ != nullptr) path_->first_operation = first_operation_;
  }

  Node node_at(Index index) const {
    const Call& call = process_.calls[index];
    const Site& site = process_.site_of(call);
    const Wait* wait = waits_.find(index);
    Node node{index, site.thread, call.interval(), wait};
    if (wait != nullptr)
      node = {wait->call == index ? index : kNone,
              wait->thread,
              {wait->start, std::max(wait->end, call.end)},
              wait};
    const bool passing_getter = site.kind == CallKind::kGetter && call.duration() < kShortHostGap;
    return passing_getter || !process_.threads[node.thread].submits_work ? Node{} : node;
  }

  Time end_of(Index operation) const {
    const bool replayed = operation >= first_operation_ && operation - first_operation_ < ends_.size();
    return replayed ? ends_[operation - first_operation_] : process_.operations[operation].end;
  }

  // The host time from `from` to a node, with what the change takes out of it.
  Time host_gap(Time from, Time to, uint8_t edits) {
    if (to <= from) return to - from;
    return (edits & Edits::kNoGapBefore) != 0 ? 0 : to - from - removed_host_time_.overlap({from, to});
  }

  bool thread_stays_quiet(Index thread, const Node& node) const {
    constexpr Index kLongestSearch = 8;
    const Index last = std::min<size_t>(node.call + kLongestSearch, process_.calls.size());
    for (Index index = node.call + 1;
         index < last && process_.calls[index].start < node.time.end + kQuickCall; ++index) {
      if (process_.thread_of(process_.calls[index]) == thread) return false;
    }
    return true;
  }

  const Latest& latest_of(Index thread) const {
    if (thread == host_thread_) return *host_;
    const auto found = threads_.find(thread);
    return found == threads_.end() ? untouched_ : found->second;
  }

  // Where another thread took over, as PyTorch's backward thread does, this one resumes after it.
  const Latest& predecessor(const Node& node, const Latest& own) const {
    if (host_thread_ == node.thread || host_thread_ == kNone) return own;
    if (own.index == kNone) return *host_;
    const bool handed_back =
        host_->measured.end <= node.time.start && host_->measured.end > own.measured.end &&
        node.time.start - own.measured.end >= kShortestHandOver && thread_stays_quiet(host_thread_, node);
    return handed_back ? *host_ : own;
  }

  void run_node(const Node& node) {
    const Call& call = process_.calls[node.call];
    const uint8_t edits = change_.call_edits(node.call);
    const Latest& own = latest_of(node.thread);
    const Latest& before = predecessor(node, own);
    const bool nested = node.time.start < before.measured.end;
    const Time gap = host_gap(before.measured.end, node.time.start, edits);
    // Tracing costs time on both sides of what a call's record shows.
    const Time discount = change_.discount(node.call);
    const Time gap_discount = std::clamp<Time>(gap / 2, 0, discount / 2);
    const Time start =
        nested ? before.replayed.start + std::max<Time>(node.time.start - before.measured.start, 0)
               : std::max(before.replayed.end + gap - gap_discount, own.replayed.end);

    const bool awaits_own_work =
        node.wait != nullptr && node.wait->awaited != kNone && node.wait->awaited >= call.first_operation;
    if (awaits_own_work) run_operations(node.call, {start, start}, node.time.start);
    Index held_by = kNone;
    const Time full_end = node_end(node, start, edits, held_by);
    const Time released = held_by == kNone ? start : end_of(held_by);
    const Time end = full_end - std::clamp<Time>((full_end - released) * 9 / 10, 0, discount - gap_discount);
    if (!awaits_own_work) run_operations(node.call, {start, end}, node.time.end);

    if (path_ != nullptr) path_->calls[node.call] = {start, end, before.index, held_by};
    if (node.time.end < own.measured.end) return;
    if (std::exchange(host_thread_, node.thread) != node.thread) host_ = &threads_[node.thread];
    *host_ = {node.call, node.time, {start, end}};
  }

  Time node_end(const Node& node, Time start, uint8_t edits, Index& held_by) const {
    if ((edits & Edits::kNoCall) != 0) return start;
    const Index awaited = node.wait != nullptr ? node.wait->awaited : kNone;
    const Time released =
        awaited == kNone ? node.time.start : std::max(node.time.start, process_.operations[awaited].end);
    Time after_release = node.time.end - released;
    if ((edits & Edits::kNoDriverTime) != 0) after_release = std::min(after_release, kQuickCall);
    if ((edits & Edits::kNoWait) != 0 && node.wait != nullptr) {
      const Time driver_time = std::min(after_release, node.time.end - node.wait->end);
      const bool still_made = process_.calls[node.call].first_operation != kNone;
      return start + std::max<Time>(driver_time, 0) +
             (still_made ? std::min(kQuickCall, node.time.length()) : 0);
    }
    const Index holder = awaited != kNone ? last_awaited(node, awaited) : queue_head(node);
    if (holder == kNone || end_of(holder) <= start) return start + after_release;
    held_by = holder;
    return awaited != kNone ? end_of(holder) + after_release
                            : std::max(start + after_release, end_of(holder));
  }

  // A wait for a whole GPU is for whichever of its operations ends last now.
  Index last_awaited(const Node& node, Index awaited) const {
    const Operation& operation = process_.operations[awaited];
    const Latest& gpu = gpus_[process_.streams[operation.stream].gpu];
    const bool whole_gpu = process_.kind_of(process_.calls[node.call]) == CallKind::kDeviceSync ||
                           node.wait->kind == WaitKind::kAllocation;
    return whole_gpu && gpu.index != kNone && gpu.measured.end <= operation.end &&
                   gpu.replayed.end > end_of(awaited)
               ? gpu.index
               : awaited;
  }

  // A launch needs room in the queue.
  Index queue_head(const Node& node) const {
    const Index own = process_.calls[node.call].first_operation;
    if (own == kNone || own < kQueueDepth || process_.operations[own].in_graph) return kNone;
    const Operation& head = process_.operations[own - kQueueDepth];
    return head.end <= node.time.start && !head.in_graph ? own - kQueueDepth : kNone;
  }

  // The work is submitted as long before `call_time.end` as it was before `measured_end`.
  void run_operations(Index call, Interval call_time, Time measured_end) {
    if (process_.calls[call].first_operation == kNone) return;
    while (next_operation() < process_.calls[call].first_operation) run_unattached_operation();
    while (next_operation() < process_.operations.size() &&
           process_.operations[next_operation()].call == call) {
      const Time submitted = std::min(measured_end, process_.operations[next_operation()].start);
      const Time earliest =
          std::min(call_time.start, call_time.start + submitted - process_.calls[call].start);
      run_operation(submitted, std::max(earliest, call_time.end - (measured_end - submitted)), call);
    }
  }

  Index next_operation() const { return first_operation_ + ends_.size(); }

  // Work with no recorded call keeps its distance from the host's latest call.
  void run_unattached_operation() {
    const Operation& operation = process_.operations[next_operation()];
    const Dependency& dependency = dependencies_[next_operation()];
    const bool was_queued = dependency.other != kNone ||
                            (dependency.in_stream != kNone &&
                             operation.start - process_.operations[dependency.in_stream].end < kShortHostGap);
    const Time submitted = was_queued ? -kForever : operation.start;
    run_operation(submitted, submitted + host_->replayed.start - host_->measured.start, kNone);
  }

  void run_unattached_operations(Time before) {
    while (next_operation() < process_.operations.size() &&
           process_.operations[next_operation()].issued < before) {
      run_unattached_operation();
    }
  }

  void run_operation(Time measured_submitted, Time submitted, Index call) {
    const Index index = next_operation();
    const Operation& operation = process_.operations[index];
    if (!operation.uses_gpu()) return ends_.push_back(submitted);
    const Dependency& dependency = dependencies_[index];
    const uint8_t edits = change_.operation_edits(index);
    const bool freed =
        (edits & Edits::kFreeOfLegacyStream) != 0 && dependency.reason == Dependency::Reason::kLegacyStream;
    Time measured_ready = -kForever;
    Time ready = -kForever;
    Index held_by = kNone;
    for (const Index earlier : {dependency.in_stream, dependency.on_engine, dependency.other}) {
      if (earlier == kNone) continue;
      measured_ready = std::max(measured_ready, process_.operations[earlier].end);
      if ((freed && earlier != dependency.in_stream && earlier != dependency.on_engine) ||
          end_of(earlier) <= ready)
        continue;
      ready = end_of(earlier);
      held_by = earlier;
    }
    const bool host_decided = measured_submitted >= measured_ready;
    Time latency = operation.start - measured_submitted;
    Time gap = operation.start - measured_ready;
    const bool prompt = (edits & Edits::kPrompt) != 0 ||
                        ((edits & Edits::kInGraph) != 0 && std::min(latency, gap) < kWakeUpAllowance);
    if (!host_decided || prompt) latency = std::min(latency, kLaunchLatency);
    if (host_decided || prompt) gap = std::min(gap, prompt ? kGapInGraph : kGapInStream);
    if (operation.in_graph && !operation.is_estimated)
      gap -= std::clamp<Time>(gap, 0, change_.discount_of_graph_node());

    Interval time{std::max(submitted + latency, ready + gap), 0};
    time.end =
        time.start + static_cast<Time>(static_cast<double>(operation.duration()) * change_.factor(index));
    GpuCapacity& capacity = capacities_[process_.streams[operation.stream].gpu];
    const Interval measured{operation.start, std::min(operation.end, interval_end_)};
    capacity.multiprocessors.add(measured, dependency.share_of_gpu, change_.factor(index));
    if (operation.crosses_bus())
      (operation.copies_to_host() ? capacity.downloads : capacity.uploads)
          .add(measured, 1, change_.factor(index));
    if ((edits & Edits::kRemoved) != 0) time = {std::max(submitted, ready), std::max(submitted, ready)};
    ends_.push_back(time.end);
    Latest& gpu = gpus_[process_.streams[operation.stream].gpu];
    gpu.measured.end = std::max(gpu.measured.end, operation.end);
    if (time.end > gpu.replayed.end) {
      gpu.index = index;
      gpu.replayed = time;
    }
    if (path_ != nullptr)
      path_->operations[index] = {time.start, time.end, submitted, call,
                                  submitted + latency >= ready + gap ? kNone : held_by};
  }

  Time finish(Interval interval, const PathVisitor& visit_path) {
    Latest host = *host_;
    for (const auto& [index, thread] : threads_) {
      if (thread.measured.end > host.measured.end) host = thread;
    }
    Latest gpu{kNone, {}, {-kForever, -kForever}};
    Time measured_gpu_end = -kForever;
    for (const Latest& one : gpus_) {
      measured_gpu_end = std::max(measured_gpu_end, one.measured.end);
      // Work that outlasts the interval counts only as far as it has moved.
      const Time end = one.replayed.end - std::max<Time>(one.measured.end - interval.end, 0);
      if (one.index != kNone && end > gpu.replayed.end) gpu = {one.index, one.measured, {end, end}};
    }
    // If the GPU finished last, nothing says that the host had more to do.
    const bool host_finished_last = measured_gpu_end < interval.end || host.measured.end > interval.end;
    const Time host_end =
        host.replayed.end + (host_finished_last ? host_gap(host.measured.end, interval.end, 0) : 0);
    const Time end = std::max({host_end, gpu.replayed.end, interval.start});
    if (path_ != nullptr)
      path_->walk({interval.start, end}, gpu.replayed.end > host_end ? gpu.index : kNone, host.index,
                  visit_path);
    return end;
  }

  const Trace& trace_;
  const Process& process_;
  const Waits& waits_;
  const BigVector<Dependency>& dependencies_;
  const Edits& change_;
  PathRecord* path_;
  OverlapCursor removed_host_time_;

  Latest* host_ = nullptr;  // on any thread
  Index host_thread_ = kNone;
  // Only those that have run in this interval, since a server may start a thread for each request.
  std::map<Index, Latest> threads_;
  Latest untouched_;
  std::vector<Latest> gpus_;
  std::vector<GpuCapacity> capacities_;
  Time interval_end_ = 0;
  Index first_operation_ = 0;
  BigVector<Time> ends_;  // of the operations from first_operation_ on
};

}  // namespace

Replay::Replay(const Trace& trace, const Process& process, const ProcessTimeline& timeline)
    : trace_(trace),
      process_(process),
      waits_(timeline.waits),
      dependencies_(find_dependencies(trace, process, timeline.completions)) {}

Time Replay::run(const IntervalSet& window, const Edits& change, const PathVisitor& visit_path) const {
  PathRecord path;
  if (visit_path) {
    path.calls.resize(process_.calls.size());
    path.operations.resize(process_.operations.size());
  }
  Replayer replayer(trace_, process_, waits_, dependencies_, change, visit_path ? &path : nullptr);
  Time total = 0;
  for (const Interval interval : window) total += replayer.replay(interval, visit_path);
  return total;
}

}  // namespace gpuinject::analyze
