#include "analyze/reports/event_list.h"

#include <tuple>

#include "analyze/model/each_call.h"

namespace gpuinject::analyze {
namespace {

void add_gpu_work(EventList& list, const Process& process, Index index) {
  for (const BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (const Operation& operation : *operations) {
      const Time start = operation.start != kUnknown ? operation.start : operation.issued;
      if (operation.selected) list.events.push_back({start, &operation, index});
    }
  }
}

}  // namespace

EventList list_events(const Trace& trace, EventKinds kinds) {
  EventList list;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    if (kinds != EventKinds::kCalls) add_gpu_work(list, trace.processes[index], index);
    if (kinds == EventKinds::kGpuWork) continue;
    for_each_selected_call(trace, trace.processes[index], [&](const Call& call) {
      list.events.push_back({call.start, nullptr, index, static_cast<Index>(list.calls.size())});
      list.calls.push_back(call);
    });
  }
  sort_nearly_sorted(list.events, [](const Event& left, const Event& right) {
    if (left.start != right.start) return left.start < right.start;
    if (left.process != right.process || left.call != right.call)
      return std::tie(left.process, left.call) < std::tie(right.process, right.call);
    if (left.operation == nullptr) return false;
    return std::tie(left.operation->correlation_id, left.operation->stream, left.operation->end) <
           std::tie(right.operation->correlation_id, right.operation->stream, right.operation->end);
  });
  return list;
}

}  // namespace gpuinject::analyze
