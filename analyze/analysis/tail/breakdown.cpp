#include "analyze/analysis/tail/breakdown.h"

#include "analyze/analysis/steps/step_contents.h"
#include "analyze/analysis/timeline/host_time.h"

namespace gpuinject::analyze {
namespace {

InCuda use_of(CallKind kind) {
  switch (kind) {
    case CallKind::kAllocate:
    case CallKind::kFree:
      return InCuda::kAllocating;
    case CallKind::kModuleLoad:
      return InCuda::kLoadingCode;
    case CallKind::kGraphBuild:
      return InCuda::kBuildingGraphs;
    default:
      return kind <= CallKind::kMemset ? InCuda::kLaunching : InCuda::kOtherCalls;
  }
}

}  // namespace

// Gives each moment of one instance to the first use that claims it.
class TimeSplitter::OneInstance {
 public:
  OneInstance(const TimeSplitter& splitter, const Step& step, Breakdown& breakdown)
      : splitter_(splitter),
        trace_(splitter.run_.trace),
        process_(splitter.process_),
        step_(step),
        breakdown_(breakdown),
        rest_(step.time) {}

  void split() {
    ++breakdown_.instances;
    breakdown_.duration += step_.time.length();
    std::map<InCuda, BigVector<Interval>> calls;
    const IntervalSet waiting = read_calls(calls);
    const IntervalSet own = own_work();
    const IntervalSet others = other_work(own | waiting);
    breakdown_.shared_gpu_time += (own & others).length();
    add_tuning();
    claim(InCuda::kOwnWork,
          own & IntervalSet({step_.time.start, waiting.empty() ? step_.time.start : waiting.hull().end}));
    claim(InCuda::kOtherWork, waiting & others);
    claim(InCuda::kWaiting, waiting);
    claim(InCuda::kTracer, within(splitter_.timeline_.tracer, step_.time));
    for (auto& [use, times] : calls) claim(use, IntervalSet::union_of(std::move(times)));
    for (const Interval stretch : rest_) add_host_time(stretch);
    add_conditions();
  }

 private:
  void claim(TimeUse use, const IntervalSet& time) {
    breakdown_.time[use] += (rest_ & time).length();
    rest_ = rest_ - time;
  }

  PlaceTally& tally(TimeUse use) {
    return breakdown_.places.try_emplace(use, splitter_.run_.places()).first->second;
  }

  void add_tuning() {
    const IntervalSet tuning = within(splitter_.host_.tuning, step_.time);
    claim(Why::kTuning, tuning);
    for (const Interval part : tuning) {
      const Index thread = step_.thread == kNone ? host_context(process_, part).thread : step_.thread;
      tally(Why::kTuning).add_host_time(process_, thread, part, kNone, kNone);
    }
  }

  // Returns when it waits for the GPU.
  IntervalSet read_calls(std::map<InCuda, BigVector<Interval>>& calls) {
    const Waits& waits = splitter_.timeline_.waits;
    BigVector<Interval> waiting;
    waiting.push_back({step_.host.end, step_.time.end});
    for (const Call& call : process_.calls_in(step_.host)) {
      const auto index = static_cast<Index>(&call - process_.calls.begin());
      const Wait* wait = waits.find(index);
      const Index thread = wait != nullptr ? wait->thread : process_.thread_of(call);
      if (!step_.has_thread(thread)) {
        breakdown_.other_launches += call.first_operation != kNone ? 1 : 0;
      } else if (process_.threads[thread].submits_work) {
        if (wait != nullptr) waiting.push_back(wait->interval());
        const InCuda use = use_of(process_.kind_of(call));
        calls[use].push_back(call.interval());
        tally(use).add_call(process_, index, waits.own_time(process_, index));
        if (wait != nullptr)
          tally(InCuda::kWaiting).add_call(process_, index, wait->duration() / wait->calls);
      }
    }
    return IntervalSet::union_of(std::move(waiting));
  }

  IntervalSet own_work() {
    BigVector<Interval> times;
    for (const Operation& operation : process_.operations_issued_in(step_.host)) {
      if (!is_own(process_, step_, operation)) continue;
      times.push_back(operation.interval());
      gpus_.insert(process_.streams[operation.stream].gpu);
      device_ = process_.streams[operation.stream].device;
      ++breakdown_.operations;
      if (process_.estimated_operations > 0 && operation.in_graph && !operation.is_estimated)
        ++breakdown_.sampled_nodes;
      breakdown_.gpu_time += operation.duration();
      breakdown_.gpu_time_by_name[operation.name] += operation.duration();
      if (operation.copies_from_host())
        breakdown_.uploaded_bytes =
            capped_sum(breakdown_.uploaded_bytes, std::clamp<int64_t>(operation.bytes, 0, kForever));
      if (operation.config != kNone) {
        const KernelConfig& config = trace_.configs[operation.config];
        breakdown_.gpu_threads =
            capped_sum(breakdown_.gpu_threads, std::min<int64_t>(config.blocks(), INT32_MAX) *
                                                   std::min<int64_t>(config.threads_per_block(), UINT16_MAX));
      }
      if (operation.call != kNone)
        tally(InCuda::kOwnWork).add_call(process_, operation.call, operation.duration());
    }
    return IntervalSet::union_of(std::move(times));
  }

  // Work that runs now was launched at most a queue's depth earlier.
  IntervalSet other_work(const IntervalSet& in_the_way) {
    BigVector<Interval> times;
    for (const Process* owner : splitter_.neighbours_) {
      const Index first = owner->first_operation_issued_from(step_.host.start);
      const Index last = owner->first_operation_issued_from(step_.time.end);
      for (Index index = first - std::min(first, 2 * kQueueDepth); index < last; ++index) {
        const Operation& operation = owner->operations[index];
        const Time overlap = operation.end > step_.time.start ? in_the_way.overlap(operation.interval()) : 0;
        if (overlap == 0 || (owner == &process_ && is_own(process_, step_, operation)) ||
            (!gpus_.empty() && !gpus_.contains(owner->streams[operation.stream].gpu)))
          continue;
        times.push_back(operation.interval());
        breakdown_.other_work_by_name[operation.name] += overlap;
        if (operation.call != kNone) tally(InCuda::kOtherWork).add_call(*owner, operation.call, overlap);
      }
    }
    return IntervalSet::union_of(std::move(times));
  }

  // Native code has no samples that could show a compiler, but its result is loaded at once.
  bool ends_in_loading(Interval stretch) const {
    const Index next = process_.first_call_from(stretch.end);
    return process_.host_samples.empty() && stretch.length() >= kShortestCompile &&
           next < process_.calls.size() && step_.has_thread(process_.thread_of(process_.calls[next])) &&
           trace_.name_of(process_, process_.calls[next]).loads_code();
  }

  void add_host_time(Interval stretch) {
    if (stretch.length() < kShortHostGap) {
      breakdown_.time[InCuda::kLaunching] += stretch.length();
      return;
    }
    const HostContext context = host_context(process_, stretch);
    const auto own_call = [&](Index call) {
      return call != kNone && step_.has_thread(process_.thread_of(process_.calls[call])) ? call : kNone;
    };
    const auto add = [&](Interval time, Why why, Index thread) {
      if (why == Why::kRunning && ends_in_loading(stretch)) why = Why::kCompiling;
      breakdown_.time[why] += time.length();
      tally(why).add_host_time(process_, thread, time, own_call(context.call_before),
                               own_call(context.call_after));
    };
    IntervalSet seen;
    for (const HostSpan& span : splitter_.spans_(stretch, step_.thread)) {
      add(span.time, span.why, span.thread);
      seen.extend(span.time);
      const bool is_held = span.why == Why::kLock || span.why == Why::kGil;
      if (is_held && span.time.length() > breakdown_.longest_wait.time.length())
        breakdown_.longest_wait = span;
    }
    for (const Interval unseen : IntervalSet(stretch) - seen) {
      add(unseen, Why::kRunning, step_.thread == kNone ? context.thread : step_.thread);
      breakdown_.unsampled += unseen.length();
    }
  }

  void add_conditions() {
    const auto end_of = [](const CoreWait& wait) { return wait.time.end; };
    for (const CoreWait* wait = std::ranges::upper_bound(process_.core_waits, step_.time.start, {}, end_of);
         wait != process_.core_waits.end() && wait->time.start < step_.time.end; ++wait) {
      if (step_.has_thread(wait->thread))
        breakdown_.without_core += std::min(time_lost(*wait, process_, splitter_.timeline_),
                                            IntervalSet(step_.time).overlap(wait->time));
    }
    const schema::GpuState* after = std::ranges::upper_bound(
        process_.gpu_states, std::pair(device_, step_.time.end), {},
        [](const schema::GpuState& state) { return std::pair(state.device, state.time_ns); });
    if (after != process_.gpu_states.begin() && after[-1].device == device_)
      breakdown_.clock_mhz += std::clamp<int64_t>(after[-1].sm_mhz, 0, INT32_MAX);
  }

  const TimeSplitter& splitter_;
  const Trace& trace_;
  const Process& process_;
  const Step& step_;
  Breakdown& breakdown_;
  IntervalSet rest_;
  std::set<Index> gpus_;
  int64_t device_ = kUnknown;
};

TimeSplitter::TimeSplitter(const Run& run, Index process)
    : run_(run),
      process_(run.trace.processes[process]),
      timeline_(run.timeline().processes[process]),
      host_(run.host_spans()[process]),
      spans_(thread_spans(run.places(), process_)) {
  std::set<Index> gpus;
  for (const Stream& stream : process_.streams) gpus.insert(stream.gpu);
  for (const Process& other : run.trace.processes) {
    if (std::ranges::any_of(other.streams, [&](const Stream& stream) { return gpus.contains(stream.gpu); }))
      neighbours_.push_back(&other);
  }
}

Breakdown TimeSplitter::break_down(std::span<const Step> instances) const {
  Breakdown breakdown;
  for (const Step& step : instances) OneInstance(*this, step, breakdown).split();
  return breakdown;
}

}  // namespace gpuinject::analyze
