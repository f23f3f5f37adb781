#include "analyze/model/reading/catalog_reader.h"

#include <fmt/core.h>

#include <bit>

#include "analyze/model/collective_names.h"
#include "analyze/model/reading/queries.h"

namespace gpuinject::analyze {
namespace {

using schema::Statement;

// In the order of CopyDirection.
constexpr std::pair<const char*, const char*> kCopyNames[] = {
    {"memcpy unknown", "copy"},           {"memcpy HtoD", "copy host → GPU"},
    {"memcpy DtoH", "copy GPU → host"},   {"memcpy HtoA", "copy host → array"},
    {"memcpy AtoH", "copy array → host"}, {"memcpy AtoA", "copy array → array"},
    {"memcpy AtoD", "copy array → GPU"},  {"memcpy DtoA", "copy GPU → array"},
    {"memcpy DtoD", "copy within GPU"},   {"memcpy HtoH", "copy within host"},
    {"memcpy PtoP", "copy GPU → GPU"}};

// The index of the entry for `key`, made by `make` if it is new.
template <class Map, class Entry, class Make>
Index intern(Map& indexes, std::vector<Entry>& entries, typename Map::key_type key, Make make) {
  const auto [found, added] = indexes.try_emplace(std::move(key), entries.size());
  if (added) entries.push_back(make());
  return found->second;
}

template <class Entry>
Index append(std::vector<Entry>& entries, Entry entry) {
  entries.push_back(std::move(entry));
  return entries.size() - 1;
}

std::string text(const Statement& row, int column) { return std::string(row.text(column)); }

}  // namespace

Index copy_name(CopyDirection direction) { return static_cast<Index>(direction); }
Index memset_name() { return std::size(kCopyNames); }
Index graph_name() { return memset_name() + 1; }

CatalogReader::CatalogReader(Trace& trace) : trace_(trace) {
  for (const auto& [name, short_name] : kCopyNames) {
    trace.operation_names.push_back({.name = name, .short_name = short_name, .kind = OperationKind::kCopy});
  }
  trace.operation_names.push_back({.name = "memset", .short_name = "memset", .kind = OperationKind::kMemset});
  trace.operation_names.push_back(
      {.name = "graph", .short_name = "whole graph", .kind = OperationKind::kGraph});
  trace.call_names.push_back({.name = "polls", .kind = CallKind::kPoll});
}

Statement CatalogReader::query(std::string_view name) {
  return {*database_, named_query("catalog.sql", name)};
}

FileCatalog CatalogReader::read(schema::Database& database, const TraceFile& file, Time shift) {
  database_ = &database;
  catalog_ = {.shift = shift, .records = database.query_integer(named_query("catalog.sql", "record_count"))};
  read_processes(file);
  read_streams(file);
  read_sites();
  read_configs();
  read_labels();
  read_stacks();
  read_origins();
  read_facts();
  return std::move(catalog_);
}

void CatalogReader::read_processes(const TraceFile& file) {
  for (Statement row = query("processes"); row.step();) {
    Process process{
        .info = {row.integer(1), row.integer(2), text(row, 3), text(row, 4), row.integer(5), text(row, 6),
                 text(row, 7), row.integer(8), row.integer(9), catalog_.time(row.integer(10)),
                 catalog_.time(row.integer(11)), text(row, 12), row.integer(13) > 0},
        .file = file.path()};
    process.live = file.is_live() && !process.info.complete;
    catalog_.own_processes.push_back(append(trace_.processes, std::move(process)));
    catalog_.processes.set(row.integer(0), catalog_.own_processes.back());
  }
  for (Statement row = query("threads"); row.step();) {
    const Index process = catalog_.processes[row.integer(1)];
    const Index thread = append(trace_.processes[process].threads, Thread{row.integer(2), text(row, 3)});
    catalog_.threads.set(row.integer(0), {process, thread});
  }
}

// Device numbers are private to a process, except that Nsight Systems numbers them once for a whole report.
Index CatalogReader::gpu_of(const TraceFile& file, Index process, const schema::Device& device) {
  const schema::Process& info = trace_.processes[process].info;
  std::string key = device.uuid;
  if (key.empty()) {
    key = fmt::format("{} {} {}", device.device, info.host,
                      info.source == "nsys" ? file.path() : std::to_string(process));
  }
  return intern(gpus_, trace_.gpus, key, [&] { return Gpu{device, info.host}; });
}

void CatalogReader::read_streams(const TraceFile& file) {
  std::map<std::pair<Index, int64_t>, schema::Device> devices;
  for (Statement row = query("devices"); row.step();) {
    devices[{catalog_.processes[row.integer(0)], row.integer(1)}] = {{},
                                                                     row.integer(1),
                                                                     text(row, 2),
                                                                     text(row, 3),
                                                                     row.integer(4),
                                                                     row.integer(5),
                                                                     row.integer(6),
                                                                     row.integer(7),
                                                                     row.integer(8),
                                                                     row.integer(9),
                                                                     row.integer(10),
                                                                     row.integer(11),
                                                                     row.integer(12)};
  }
  for (Statement row = query("streams"); row.step();) {
    const Index process = catalog_.processes[row.integer(1)];
    const int64_t device = std::max<int64_t>(row.integer(4), 0);
    const auto described = devices.try_emplace({process, device}, schema::Device{.device = device}).first;
    const Stream stream{row.integer(2),
                        row.integer(3),
                        gpu_of(file, process, described->second),
                        device,
                        static_cast<schema::StreamKind>(row.integer(5)),
                        text(row, 6)};
    catalog_.streams.set(row.integer(0), {process, append(trace_.processes[process].streams, stream)});
  }
}

void CatalogReader::read_sites() {
  for (Statement row = query("sites"); row.step();) {
    const InProcess thread = catalog_.threads[row.integer(1)];
    const Index name =
        intern(call_names_, trace_.call_names, text(row, 2), [&] { return classify_call(row.text(2)); });
    const Site site{thread.index, name, row.integer(3), trace_.call_names[name].kind};
    catalog_.sites.set(row.integer(0),
                       {thread.process, append(trace_.processes[thread.process].sites, site)});
  }
}

void CatalogReader::read_configs() {
  RowMap<Index> names;
  for (Statement row = query("kernel_names"); row.step();) {
    names.set(row.integer(0), intern(kernel_names_, trace_.operation_names, text(row, 1), [&] {
                return OperationName{.name = text(row, 1),
                                     .mangled_name = text(row, 2),
                                     .communicates = is_collective(text(row, 1))};
              }));
  }
  for (Statement row = query("configs"); row.step();) {
    const Index name = names[row.integer(1)];
    std::array<int64_t, 14> values{name};
    for (int column = 1; column < static_cast<int>(values.size()); ++column)
      values[column] = row.integer(column + 1);
    catalog_.configs.set(row.integer(0), intern(configs_, trace_.configs, values, [&] {
                           return KernelConfig{name, std::bit_cast<schema::LaunchConfig>(values)};
                         }));
  }
}

void CatalogReader::read_labels() {
  for (Statement row = query("labels"); row.step();) {
    const std::string key = fmt::format("{} {}\n{}", row.integer(2), row.text(4), row.text(3));
    const Index name = intern(range_names_, trace_.range_names, key, [&] {
      return RangeName{text(row, 3), text(row, 4), static_cast<schema::RangeKind>(row.integer(2))};
    });
    catalog_.labels.set(row.integer(0), {catalog_.threads[row.integer(1)], name});
  }
}

// Ranks share their stacks, so that a pass over all stacks for each process does not grow with their square.
void CatalogReader::read_stacks() {
  RowMap<Index> frames;
  for (Statement row = query("frames"); row.step();) {
    std::string key;
    for (int column = 1; column <= 9; ++column) key.append(row.text(column)).push_back('\0');
    frames.set(row.integer(0), intern(frames_, trace_.frames, key, [&] {
                 return schema::Frame{text(row, 1),   text(row, 2), text(row, 3),
                                      row.integer(4), text(row, 5), text(row, 6),
                                      row.integer(7), text(row, 8), row.integer(9) > 0};
               }));
  }
  for (Statement row = query("stacks"); row.step();) {
    const Index caller = row.integer(1) == kUnknown ? kNone : catalog_.stacks[row.integer(1)];
    const Index frame = frames[row.integer(2)];
    catalog_.stacks.set(row.integer(0), intern(stacks_, trace_.stacks, uint64_t{caller} << 32 | frame, [&] {
                          return StackNode{caller, frame};
                        }));
  }
}

void CatalogReader::read_origins() {
  for (Statement row = query("origins"); row.step();) {
    Origin origin{{text(row, 1), text(row, 2), text(row, 3), text(row, 4), text(row, 5), text(row, 6),
                   row.integer(7), row.integer(8), row.integer(9)}};
    if (row.integer(10) != kUnknown) origin.stack = catalog_.stacks[row.integer(10)];
    catalog_.origins.set(row.integer(0), append(trace_.origins, std::move(origin)));
  }
  for (Statement row = query("graph_nodes"); row.step();) {
    const Index process = catalog_.processes[row.integer(0)];
    auto& nodes = trace_.processes[process].node_origins;
    const auto [node, is_new] =
        catalog_.nodes.try_emplace({process, row.integer(1), row.integer(2)}, nodes.size());
    if (is_new) nodes.emplace_back();
    nodes[node->second].emplace_back(catalog_.time(row.integer(3)), catalog_.origin(row.integer(4)));
  }
}

void CatalogReader::read_facts() {
  const auto process_in = [this](const Statement& row) -> Process& {
    return trace_.processes[catalog_.processes[row.integer(0)]];
  };
  const auto stretch = [this](const Statement& row, int column) {
    const Time end = catalog_.time(row.integer(column + 1));
    return Interval{std::max(catalog_.time(row.integer(column)), -kForever),
                    end == kUnknown ? kForever : end};
  };
  for (Statement row = query("captures"); row.step();) process_in(row).captures.extend(stretch(row, 1));
  for (const Index index : catalog_.own_processes) {
    Process& process = trace_.processes[index];
    // Work launched in the last capture may outlast it, and is recorded. Work that reaches into the first
    // keeps its launch, but nothing else of that time.
    if (!process.captures.empty())
      process.holes = IntervalSet({-kForever, process.captures.hull().end}) - process.captures;
  }
  for (Statement row = query("tracer_costs"); row.step();) {
    process_in(row).tracer_costs.push_back(
        {stretch(row, 1), text(row, 3), classify_call(text(row, 4)).kind, row.integer(5), row.integer(6)});
  }
  for (Statement row = query("green_contexts"); row.step();) {
    for (Stream& stream : process_in(row).streams) {
      if (stream.context == row.integer(1)) stream.multiprocessors = row.integer(2);
    }
  }
  std::map<Process*, BigVector<Interval>> holes;
  for (Statement row = query("losses"); row.step();) {
    Process& process = process_in(row);
    process.losses.push_back({text(row, 1), text(row, 2), row.integer(3)});
    if (row.integer(4) != kUnknown) holes[&process].push_back(stretch(row, 4));
  }
  for (auto& [process, lost] : holes)
    process->holes = process->holes | IntervalSet::union_of(std::move(lost));
  for (Statement row = query("sampling_graphs"); row.step();) process_in(row).samples_graphs = true;
  for (Statement row = query("exit_statuses"); row.step();) process_in(row).exit_status = row.integer(1);
  for (Statement row = query("exit_signals"); row.step();) process_in(row).exit_signal = row.integer(1);
  for (Statement row = query("notes"); row.step();)
    process_in(row).notes.push_back({text(row, 1), text(row, 2)});
  for (Statement row = query("untraced_calls"); row.step();)
    process_in(row).untraced_calls.push_back(text(row, 1));
}

}  // namespace gpuinject::analyze
