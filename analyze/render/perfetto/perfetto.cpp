#include <map>

#include "analyze/model/completeness.h"
#include "analyze/render/exports.h"
#include "analyze/render/perfetto/events.h"

namespace gpuinject::analyze {
namespace {

Json device_properties(const Trace& trace) {
  constexpr int64_t kThreadsInWarp = 32;
  std::map<int64_t, const schema::Device*> devices;
  for (const Process& process : trace.processes) {
    for (const Stream& stream : process.streams) {
      if (stream.gpu != kNone) devices.emplace(stream.device, &trace.gpus[stream.gpu].properties);
    }
  }
  std::vector<Json> list;
  for (const auto& [id, device] : devices) {
    JsonObject members;
    members.number("id", id)
        .text("name", device->name)
        .number("totalGlobalMem", device->memory_bytes)
        .number("computeMajor", device->compute_major)
        .number("computeMinor", device->compute_minor)
        .number("numSms", device->multiprocessors)
        .number("regsPerMultiprocessor", device->registers_per_sm)
        .number("sharedMemPerMultiprocessor", device->shared_bytes_per_sm);
    if (device->max_warps_per_sm > 0) {
      members.number("maxThreadsPerMultiProcessor", device->max_warps_per_sm * kThreadsInWarp);
    }
    list.push_back(members.json());
  }
  return json_array(list);
}

}  // namespace

void render_perfetto(const Trace& trace, bool merge_polls, const TextSink& sink) {
  // Perfetto drops events with negative times.
  Time zero = 0;
  for (const Process& process : trace.processes) zero = std::min(zero, process.span.start);
  JsonObject head;
  head.number("schemaVersion", 1)
      .text("displayTimeUnit", "ns")
      .number("baseTimeNanoseconds", trace.origin_unix_ns + zero)
      .add("deviceProperties", device_properties(trace))
      .add("warnings", json_array(check_completeness(trace).warnings, json_string));
  if (trace.processes.size() == 1 && trace.processes[0].info.rank != kUnknown) {
    head.add("distributedInfo", JsonObject().number("rank", trace.processes[0].info.rank).json());
  }
  TraceEventWriter writer(sink, head, zero);
  write_chrome_events(trace, merge_polls, writer);
  writer.finish();
}

}  // namespace gpuinject::analyze
