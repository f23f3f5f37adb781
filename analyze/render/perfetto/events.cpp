#include "analyze/render/perfetto/events.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "analyze/analysis/memory/levels.h"
#include "analyze/analysis/timeline/counters.h"
#include "analyze/base/progress.h"
#include "analyze/model/each_call.h"
#include "analyze/render/lanes.h"

namespace gpuinject::analyze {
namespace {

// Viewers drop or misdraw slices of one track that overlap without nesting, so those get further tracks.
constexpr size_t kMostLanes = 4096;

// Hands out the number that is asked for, or else the next free one.
class Numbers {
 public:
  int64_t take(int64_t wanted) {
    int64_t number = std::max<int64_t>(wanted, 0);
    while (!taken_.insert(number).second) ++number;
    return number;
  }

 private:
  std::set<int64_t> taken_;
};

template <class Name>
std::vector<std::string> json_names(const std::vector<Name>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const Name& name : names) texts.push_back(json_string(name.name).text);
  return texts;
}

struct JsonNames {
  std::vector<std::string> calls;
  std::vector<std::string> operations;
  std::vector<std::string> ranges;
};

std::string transfer_name(const Operation& operation) {
  constexpr const char* kDirections[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                         "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
  constexpr const char* kKinds[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                    "Array",   "Managed",  "Device Static", "Managed Static"};
  const auto named = [](const auto& names, auto value) {
    return names[static_cast<size_t>(value) < std::size(names) ? static_cast<size_t>(value) : 0];
  };
  if (operation.kind == OperationKind::kMemset) {
    return fmt::format("\"Memset ({})\"", named(kKinds, operation.dst_kind));
  }
  return fmt::format("\"Memcpy {} ({} -> {})\"", named(kDirections, operation.direction),
                     named(kKinds, operation.src_kind), named(kKinds, operation.dst_kind));
}

void add_launch(JsonObject& args, const KernelConfig& config) {
  const schema::LaunchConfig& launch = config.launch;
  args.number("registers per thread", launch.registers);
  args.number("shared memory", config.shared_bytes());
  if (config.blocks() > 0)
    args.add("grid", {fmt::format("[{},{},{}]", launch.grid_x, launch.grid_y, launch.grid_z)});
  if (config.threads_per_block() > 0) {
    args.add("block", {fmt::format("[{},{},{}]", launch.block_x, launch.block_y, launch.block_z)});
  }
}

JsonObject place_of(const Stream& stream, int64_t correlation_id) {
  JsonObject args;
  args.number("device", stream.device).number("context", stream.context);
  // Without a stream, readers would take the track's number for one.
  args.number("stream", stream.id == kUnknown ? -1 : stream.id).number("correlation", correlation_id);
  return args;
}

class ProcessEvents {
 public:
  ProcessEvents(const Trace& trace, const Process& process, const JsonNames& names, int64_t pid,
                Numbers& pids, TraceEventWriter& writer)
      : trace_(trace), process_(process), names_(names), pids_(pids), writer_(writer), pid_(pid) {
    const std::string& command = process.info.command;
    writer.name_process(pid, command.empty() ? process.label() : command, position());
    for (const Thread& thread : process.threads) thread_ids_.push_back(tids_.take(thread.tid));
  }

  void write_ranges() {
    for (Index thread = 0; thread < process_.threads.size(); ++thread) {
      NestingLanes pushed;
      NestingLanes started;
      for (const Range& range : process_.threads[thread].ranges) {
        if (process_.window.overlap(range.interval()) == 0 && !process_.window.contains(range.start))
          continue;
        const RangeName& name = trace_.range_names[range.name];
        const JsonObject args = JsonObject().text("domain", name.domain);
        if (name.kind == schema::RangeKind::kMark) {
          writer_.instant(thread_track(thread), "user_annotation", names_.ranges[range.name], range.start,
                          args);
          continue;
        }
        // Another thread can end a start/end range in the middle of this thread's call.
        const size_t lane = name.kind == schema::RangeKind::kStartEnd
                                ? 1 + 2 * started.place(range.interval(), kMostLanes)
                                : 2 * pushed.place(range.interval(), kMostLanes);
        writer_.slice(thread_track(thread, lane),
                      name.kind == schema::RangeKind::kOperator ? "cpu_op" : "user_annotation",
                      names_.ranges[range.name], range.interval(), args);
      }
    }
  }

  void write_calls(bool merge_polls) {
    for_each_selected_call(trace_, process_, [&](const Call& call) {
      if (!merge_polls || process_.kind_of(call) != CallKind::kPoll) write_call(call);
    });
    for (const Call& call : process_.calls) {
      if (merge_polls && call.selected && (call.polls > 0 || process_.kind_of(call) == CallKind::kPoll))
        write_call(call);
    }
  }

  void write_operations() {
    std::vector<Lanes> lanes(process_.streams.size());
    for (const Operation& operation : process_.operations) {
      if (!operation.selected) continue;
      const Track track =
          stream_track(operation.stream, lanes[operation.stream].place(operation.interval(), kMostLanes));
      write_operation(operation, track);
      if (operation.call == kNone || !process_.calls[operation.call].selected) continue;
      const Call& call = process_.calls[operation.call];
      writer_.flow(thread_track(process_.thread_of(call)), call.start, track, operation.start);
    }
  }

  void write_syncs() {
    constexpr std::string_view kNames[] = {R"("Unknown Sync")", R"("Event Sync")", R"("Stream Wait Event")",
                                           R"("Stream Sync")", R"("Context Sync")"};
    std::map<int64_t, const SyncTarget*> last_record;
    std::map<int64_t, Lanes> lanes;
    for (const SyncTarget& target : process_.sync_targets) {
      if (target.records_event) last_record[target.event] = &target;
      const Call& call = process_.calls[target.call];
      if (target.records_event || !call.selected || call.polls > 0) continue;
      const Stream& stream = process_.streams[target.stream];
      JsonObject args = place_of(stream, call.correlation_id);
      if (const auto record = last_record.find(target.event); record != last_record.end()) {
        args.number("wait_on_stream", process_.streams[record->second->stream].id)
            .number("wait_on_cuda_event_record_corr_id", process_.calls[record->second->call].correlation_id)
            .number("wait_on_cuda_event_id", target.event);
      }
      const auto kind = static_cast<size_t>(target.kind);
      writer_.slice(sync_track(stream.device, lanes[stream.device].place(call.interval(), kMostLanes)),
                    "cuda_sync", kNames[kind < std::size(kNames) ? kind : 0], call.interval(), args);
    }
  }

  void write_counters() {
    for_each_queue_depth(process_, [&](int64_t device, Time time, int64_t depth) {
      // The window ends just before the instant at which the queue runs empty.
      if (!process_.window.contains(time) && !process_.window.contains(time - 1)) return;
      writer_.counter(device_pid(device), R"("queue depth")", time, JsonObject().number("operations", depth));
    });
    for (const HardwareTrack& track : hardware_tracks(process_)) {
      for (const auto& [time, level] : track.levels) {
        writer_.counter(device_pid(track.device), json_string(track.name).text, time,
                        JsonObject().number(track.unit, static_cast<int64_t>(level)));
      }
    }
    const Interval shown = process_.window.hull();
    std::map<Gauge, int64_t> at_start;
    const auto write_level = [&](Gauge gauge, Time time, int64_t bytes) {
      writer_.counter(pid_, json_string(gauge.name() + " memory").text, time,
                      JsonObject().number("bytes", bytes));
    };
    for_each_memory_level(process_, [&](Gauge gauge, Time time, int64_t bytes) {
      if (time < shown.start) at_start[gauge] = bytes;
      if (time >= shown.start && time <= shown.end) write_level(gauge, time, bytes);
    });
    for (const auto& [gauge, bytes] : at_start) write_level(gauge, shown.start, bytes);
  }

 private:
  enum class Owner : uint8_t { kThread, kStream, kSyncs };
  // Tracks that stand for no thread or stream are numbered from here, above any thread id of Linux.
  static constexpr int64_t kFirstExtraTrack = 5'000'000;

  int64_t position() const { return (&process_ - trace_.processes.data()) * 1000; }

  void write_call(const Call& call) {
    const Site& site = process_.site_of(call);
    JsonObject args;
    args.number("correlation", call.correlation_id);
    if (site.result != 0) args.number("result", site.result);
    if (call.polls > 0) args.number("polls", call.polls);
    const bool of_runtime = trace_.call_names[site.name].name.starts_with("cuda");
    writer_.slice(thread_track(site.thread), of_runtime ? "cuda_runtime" : "cuda_driver",
                  names_.calls[site.name], call.interval(), args);
  }

  void write_operation(const Operation& operation, Track track) {
    JsonObject args = place_of(process_.streams[operation.stream], operation.correlation_id);
    if (operation.is_estimated) args.number("estimated", 1);
    if (is_transfer(operation.kind)) {
      return writer_.slice(track, operation.kind == OperationKind::kCopy ? "gpu_memcpy" : "gpu_memset",
                           transfer_name(operation), operation.interval(),
                           args.number("bytes", operation.bytes));
    }
    if (operation.config != kNone) add_launch(args, trace_.configs[operation.config]);
    writer_.slice(track, operation.is_kernel() ? "kernel" : "cuda_graph", names_.operations[operation.name],
                  operation.interval(), args);
  }

  int64_t device_pid(int64_t device) {
    const auto [entry, is_new] = device_pids_.try_emplace(device);
    if (!is_new) return entry->second;
    entry->second = pids_.take(device);
    const int64_t number = std::max<int64_t>(device, 0);
    const std::string owner = trace_.processes.size() > 1 ? " of " + process_.label() : "";
    writer_.name_process(entry->second, fmt::format("GPU {}{}", number, owner), position() + 1 + number);
    return entry->second;
  }

  // `describe` gives the process, the preferred number and the name of the first lane.
  template <class Describe>
  Track track(Owner owner, int64_t index, size_t lane, Describe describe) {
    const auto [entry, is_new] = tracks_.try_emplace({owner, index, lane});
    if (!is_new) return entry->second;
    const auto [pid, wanted, name] = describe();
    Numbers& numbers = owner == Owner::kThread ? tids_ : stream_ids_[pid];
    const bool reserved = owner == Owner::kThread && lane == 0;
    entry->second = {pid, reserved ? wanted : numbers.take(lane == 0 ? wanted : kFirstExtraTrack)};
    writer_.name_track(entry->second, lane == 0 ? name : name + " (overlapping)", wanted);
    return entry->second;
  }

  Track thread_track(Index index, size_t lane = 0) {
    return track(Owner::kThread, index, lane, [&] {
      const Thread& thread = process_.threads[index];
      return std::tuple(pid_, thread_ids_[index],
                        thread.name.empty() ? fmt::format("thread {}", thread.tid) : thread.name);
    });
  }

  Track stream_track(Index index, size_t lane) {
    return track(Owner::kStream, index, lane, [&] {
      const Stream& stream = process_.streams[index];
      const int64_t id = std::max<int64_t>(stream.id, 0);
      return std::tuple(device_pid(stream.device), id,
                        fmt::format("stream {}{}{}", id, stream.name.empty() ? "" : " ", stream.name));
    });
  }

  Track sync_track(int64_t device, size_t lane) {
    return track(Owner::kSyncs, device, lane, [&] {
      return std::tuple(device_pid(device), kFirstExtraTrack, std::string("synchronisation"));
    });
  }

  const Trace& trace_;
  const Process& process_;
  const JsonNames& names_;
  Numbers& pids_;
  TraceEventWriter& writer_;
  int64_t pid_;
  Numbers tids_;
  std::vector<int64_t> thread_ids_;
  std::map<int64_t, Numbers> stream_ids_;
  std::map<int64_t, int64_t> device_pids_;
  std::map<std::tuple<Owner, int64_t, size_t>, Track> tracks_;
};

}  // namespace

void write_chrome_events(const Trace& trace, bool merge_polls, TraceEventWriter& writer) {
  const JsonNames names{json_names(trace.call_names), json_names(trace.operation_names),
                        json_names(trace.range_names)};
  // Processes keep their ids where they can, so GPUs get theirs afterwards.
  Numbers pids;
  std::vector<int64_t> process_pids;
  process_pids.reserve(trace.processes.size());
  for (const Process& process : trace.processes) process_pids.push_back(pids.take(process.info.pid));
  Progress progress("Writing events", 3 * std::ssize(trace.processes));
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    ProcessEvents events(trace, trace.processes[index], names, process_pids[index], pids, writer);
    events.write_ranges();
    events.write_calls(merge_polls);
    progress.advance(1);
    events.write_operations();
    progress.advance(1);
    events.write_syncs();
    events.write_counters();
    progress.advance(1);
  }
}

}  // namespace gpuinject::analyze
