#include "analyze/model/totals.h"

#include "analyze/model/each_call.h"

namespace gpuinject::analyze {
namespace {

bool begins_in(const IntervalSet* within, Time time) { return within == nullptr || within->contains(time); }

template <class Name>
std::vector<Totals> ranked(std::vector<Totals> totals, const std::vector<Name>& names) {
  for (Index name = 0; name < totals.size(); ++name) totals[name].name = name;
  std::erase_if(totals, [](const Totals& entry) { return entry.count == 0; });
  std::sort(totals.begin(), totals.end(), [&](const Totals& left, const Totals& right) {
    return left.total != right.total ? left.total > right.total
                                     : names[left.name].name < names[right.name].name;
  });
  return totals;
}

}  // namespace

std::vector<Totals> operation_totals(const Trace& trace, const IntervalSet* within) {
  std::vector<Totals> totals(trace.operation_names.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      if (operation.selected && begins_in(within, operation.issued))
        totals[operation.name].add(operation.duration());
    }
    for (const Operation& operation : process.untimed) {
      if (!operation.selected || !begins_in(within, operation.issued)) continue;
      ++totals[operation.name].count;
      ++totals[operation.name].untimed;
    }
  }
  return ranked(std::move(totals), trace.operation_names);
}

std::vector<Totals> call_totals(const Trace& trace, const IntervalSet* within) {
  std::vector<Totals> totals(trace.call_names.size());
  for (const Process& process : trace.processes) {
    for_each_selected_call(trace, process, [&](const Call& call) {
      if (begins_in(within, call.start)) totals[process.site_of(call).name].add(call.duration());
    });
  }
  return ranked(std::move(totals), trace.call_names);
}

}  // namespace gpuinject::analyze
