#include "analyze/analysis/timeline/gaps.h"

#include <tuple>

namespace gpuinject::analyze {
namespace {

struct Start {
  Time time;
  Index process;
  Index operation;
};

std::vector<BigVector<Start>> starts_by_gpu(const Trace& trace) {
  std::vector<BigVector<Start>> starts(trace.gpus.size());
  for (Index owner = 0; owner < trace.processes.size(); ++owner) {
    const Process& process = trace.processes[owner];
    for (Index index = 0; index < process.operations.size(); ++index) {
      const Operation& operation = process.operations[index];
      if (operation.uses_gpu())
        starts[process.streams[operation.stream].gpu].push_back({operation.start, owner, index});
    }
  }
  for (BigVector<Start>& on_gpu : starts) {
    sort_nearly_sorted(on_gpu, [](const Start& left, const Start& right) {
      return std::tie(left.time, left.process, left.operation) <
             std::tie(right.time, right.process, right.operation);
    });
  }
  return starts;
}

class GapSplitter {
 public:
  explicit GapSplitter(const ProcessTimeline& timeline)
      : timeline_(&timeline),
        tracer_(timeline.tracer),
        launching_(timeline.submitting.launching),
        waiting_(timeline.submitting.waiting),
        other_calls_(timeline.submitting.other_calls) {}

  void split(Gap& gap) {
    gap.tracer = tracer_.overlap(gap.time);
    if (gap.tracer == 0) {
      add(gap, gap.time);
    } else {
      for (const Interval part : IntervalSet(gap.time) - timeline_->tracer) add(gap, part);
    }
    gap.outside_cuda = gap.time.length() - gap.tracer - gap.launching - gap.waiting - gap.other_calls;
  }

 private:
  void add(Gap& gap, Interval part) {
    gap.launching += launching_.overlap(part);
    gap.waiting += waiting_.overlap(part);
    gap.other_calls += other_calls_.overlap(part);
  }

  const ProcessTimeline* timeline_;
  OverlapCursor tracer_, launching_, waiting_, other_calls_;
};

}  // namespace

void for_each_gap(const Trace& trace, const Timeline& timeline,
                  const std::function<void(const Gap&)>& visit) {
  const std::vector<BigVector<Start>> starts = starts_by_gpu(trace);
  std::vector<GapSplitter> splitters(timeline.processes.begin(), timeline.processes.end());
  for (const Index gpu : timeline.used_gpus) {
    const Start* next = starts[gpu].begin();
    for (const Interval idle : trace.window - timeline.unrecorded[gpu] - timeline.busy[gpu]) {
      while (next != starts[gpu].end() && next->time < idle.end) ++next;
      const bool ended_by_work = next != starts[gpu].end() && next->time == idle.end;
      Gap gap{idle, gpu, (next != starts[gpu].end() ? next : next - 1)->process,
              ended_by_work ? next->operation : kNone};
      const bool chosen =
          ended_by_work && trace.processes[gap.process].operations[gap.next_operation].selected;
      if (!trace.filter.kernel.empty() && !chosen) continue;
      splitters[gap.process].split(gap);
      visit(gap);
    }
  }
}

}  // namespace gpuinject::analyze
