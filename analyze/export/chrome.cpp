#include <map>

#include "analyze/export/chrome_events.h"
#include "analyze/export/formats.h"
#include "analyze/trace/completeness.h"
#include "analyze/trace/load.h"

namespace gpuinject::analyze {
namespace {

void append_element(std::string& list, const std::string& element) {
  list += (list.empty() ? "" : ",") + element;
}

std::string device_properties(const Trace& trace) {
  constexpr int64_t kThreadsInWarp = 32;
  std::map<int64_t, const schema::Device*> devices;
  for (const Process& process : trace.processes) {
    for (const Stream& stream : process.streams) {
      if (stream.gpu != kNone) devices.emplace(stream.device, &trace.gpus[stream.gpu].properties);
    }
  }
  std::string list;
  for (const auto& [id, device] : devices) {
    Members members;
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
    append_element(list, "{" + members.str() + "}");
  }
  return "[" + list + "]";
}

void write(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  const Trace trace = load_trace(files, invocation.filter);
  std::string warnings;
  for (const std::string& warning : check_completeness(trace).warnings) {
    print_message(warning);
    append_element(warnings, json_text(warning));
  }
  // Perfetto drops events with negative times.
  Time zero = 0;
  for (const Process& process : trace.processes) zero = std::min(zero, process.span.start);
  Members head;
  head.number("schemaVersion", 1)
      .text("displayTimeUnit", "ns")
      .number("baseTimeNanoseconds", trace.origin_unix_ns + zero)
      .json("deviceProperties", device_properties(trace))
      .json("warnings", "[" + warnings + "]");
  if (trace.processes.size() == 1 && trace.processes[0].info.rank != kUnknown) {
    head.json("distributedInfo", "{" + Members().number("rank", trace.processes[0].info.rank).str() + "}");
  }
  TraceEventWriter writer(output, head, zero);
  write_chrome_events(trace, invocation.has("--merge-polls"), writer);
  writer.finish();
}

}  // namespace

ExportFormat chrome_format() {
  return {.name = "chrome",
          .summary = "Trace Event JSON for Perfetto, gzipped if FILE ends in .gz",
          .extension = ".json",
          .compresses = true,
          .options = {{.name = "--merge-polls", .help = "For chrome: write a run of polls as one event"}},
          .write = write};
}

}  // namespace gpuinject::analyze
