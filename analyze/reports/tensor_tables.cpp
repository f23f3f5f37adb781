#include "analyze/reports/tensor_tables.h"

#include <fmt/core.h>

#include <array>

#include "analyze/analysis/memory/holders.h"
#include "analyze/model/memory_space.h"
#include "analyze/reports/allocation_tables.h"
#include "analyze/reports/table_parts.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kHoldersShown = 8;

// The tensors of one process on one GPU.
struct TensorSpace {
  const Process* process = nullptr;
  int32_t space = 0;
  int64_t allocations = 0;
  int64_t failures = 0;
  int64_t peak = -1;
  int64_t peak_reserved = 0;
  Time peak_time = 0;
  Time end_time = 0;
  std::array<LiveTensors, 2> live;  // at the peak and at the end
};

std::vector<TensorSpace> tensor_spaces(const Trace& trace) {
  std::vector<TensorSpace> all;
  for (const Process& process : trace.processes) {
    std::map<int32_t, TensorSpace> own;
    for (const Tensor& tensor : process.tensors) {
      if (trace.filter.limits_time() && !process.selection.contains(tensor.time)) continue;
      TensorSpace& one =
          own.try_emplace(space_of(tensor), TensorSpace{&process, space_of(tensor)}).first->second;
      if (tensor.address == kUnknown) {
        ++one.failures;
        continue;
      }
      one.allocations += tensor.bytes > 0 ? 1 : 0;
      one.peak_reserved = std::max(one.peak_reserved, tensor.reserved_bytes);
      one.end_time = tensor.time;
      if (tensor.allocated_bytes <= one.peak) continue;
      one.peak = tensor.allocated_bytes;
      one.peak_time = tensor.time;
    }
    for (auto& [space, one] : own) {
      if (one.peak < 0) continue;
      one.live = {live_tensors(process, space, one.peak_time), live_tensors(process, space, one.end_time)};
      all.push_back(std::move(one));
    }
  }
  std::ranges::stable_sort(all, std::greater(), &TensorSpace::peak);
  return all;
}

Table tensor_levels_table(const Trace& trace, const std::vector<TensorSpace>& spaces) {
  Table table{.key = "tensors",
              .sentence = "What PyTorch's tensors hold, and what its cache has reserved for them:",
              .columns = space_columns(trace, {{"allocations", "tensors", Unit::kCount},
                                               {"peak_bytes", "peak", Unit::kBytes},
                                               {"peak_reserved_bytes", "most reserved", Unit::kBytes},
                                               {"end_bytes", "at the end", Unit::kBytes},
                                               {"end_reserved_bytes", "reserved then", Unit::kBytes},
                                               {"peak_time_ns", "peak at", Unit::kInstant, true},
                                               {"failed_requests", "failed", Unit::kCount, true}})};
  for (const TensorSpace& one : spaces) {
    table.rows.push_back({one.process->info.pid, space_name(one.space), one.allocations, one.peak,
                          one.peak_reserved, one.live[1].allocated_bytes, one.live[1].reserved_bytes,
                          one.peak_time, one.failures});
  }
  return table;
}

// `cells_of(origin)` gives the cells that say whose tensors they are; those with the same first cell are one
// row. The rows of a GPU sum to its level.
template <class CellsOf>
void add_holders(Table& table, const std::vector<TensorSpace>& spaces, CellsOf cells_of) {
  struct Holder {
    const TensorSpace* space = nullptr;
    std::vector<std::string> cells;
    std::array<Holding, 2> held;
  };
  std::vector<Holder> all;
  for (const TensorSpace& one : spaces) {
    std::map<std::string, Holder> holders;
    const auto add = [&](Index origin, size_t moment, Holding more) {
      const std::vector<std::string> cells = cells_of(origin);
      Holding& held = holders.try_emplace(cells[0], Holder{&one, cells}).first->second.held[moment];
      held = {add_bytes(held.bytes, more.bytes), held.blocks + more.blocks};
    };
    for (size_t moment = 0; moment < one.live.size(); ++moment) {
      int64_t seen = 0;
      for (const auto& [origin, holding] : one.live[moment].by_origin) {
        add(origin, moment, holding);
        seen = add_bytes(seen, holding.bytes);
      }
      if (one.live[moment].allocated_bytes > seen)
        add(kNone, moment, {one.live[moment].allocated_bytes - seen});
    }
    for (auto& entry : holders) all.push_back(std::move(entry.second));
  }
  std::ranges::stable_sort(all, std::greater(), [](const Holder& holder) {
    return std::max(holder.held[0].bytes, holder.held[1].bytes);
  });
  for (const Holder& holder : all) {
    const auto [peak, end] = holder.held;
    Row& row =
        table.rows.emplace_back(Row{holder.space->process->info.pid, space_name(holder.space->space),
                                    known(holder.cells[0]), peak.bytes, peak.blocks, end.bytes, end.blocks});
    for (const std::string& cell : std::span(holder.cells).subspan(1)) row.push_back(known(cell));
  }
  // One row of unknown holders says nothing.
  if (std::ranges::all_of(all, [](const Holder& holder) { return holder.cells[0].empty(); }))
    table.text_rows = 0;
}

Table holders_table(const Trace& trace, std::string key, std::string sentence, const Column& holder) {
  return {.key = std::move(key),
          .sentence = std::move(sentence),
          .columns = space_columns(trace, {holder,
                                           {"peak_bytes", "at the peak", Unit::kBytes},
                                           {"peak_tensors", ""},
                                           {"end_bytes", "at the end", Unit::kBytes},
                                           {"end_tensors", "tensors then", Unit::kCount}}),
          .text_rows = kHoldersShown};
}

}  // namespace

void add_tensor_tables(Report& report, const Places& places) {
  const Trace& trace = places.trace();
  const std::vector<TensorSpace> spaces = tensor_spaces(trace);
  report.set("has_tensors", !spaces.empty());
  report.add(tensor_levels_table(trace, spaces));

  Table& lines = report.add(
      holders_table(trace, "tensor_lines", "Live tensors, by the line that made them:", {"where", "where"}));
  lines.columns.push_back({"source_line", "line", Unit::kText, true});
  add_holders(lines, spaces, [&](Index origin) {
    const Place place = place_of_tensor(places, origin);
    return std::vector{place.label, place.source_line};
  });
  Table& modules = report.add(holders_table(
      trace, "tensor_modules", "By the module that was running, if one was:", {"module", "module"}));
  add_holders(modules, spaces, [&](Index origin) { return std::vector{trace.origin(origin).folded_module}; });
}

}  // namespace gpuinject::analyze
