// torch.profiler's JSON traces, of any version.
#include "analyze/sources/importers.h"

#include "analyze/base/bad_file.h"
#include "analyze/sources/other_formats.h"
#include "analyze/sources/torch/records.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

using schema::kUnknown;

constexpr int64_t kThreadsInWarp = 32;
constexpr int64_t kMostDevices = 1024;
// The profiler holds all events in memory, so no trace is as long.
constexpr int64_t kLongestTraceNs = 3600'000'000'000;

constexpr std::pair<std::string_view, int64_t schema::Device::*> kDeviceNumbers[] = {
    {"id", &schema::Device::device},
    {"computemajor", &schema::Device::compute_major},
    {"computeminor", &schema::Device::compute_minor},
    {"numsms", &schema::Device::multiprocessors},
    {"totalglobalmem", &schema::Device::memory_bytes},
    {"regspermultiprocessor", &schema::Device::registers_per_sm},
    {"sharedmempermultiprocessor", &schema::Device::shared_bytes_per_sm}};

// The remains of an older file begin anywhere, but not as a trace does.
bool begins_trace(std::string text) {
  std::erase_if(text, [](unsigned char character) { return character <= ' '; });
  return text.starts_with("[{") ||
         (text.starts_with('{') && (text.find("\"traceEvents\"") != std::string::npos ||
                                    text.find("\"schemaVersion\"") != std::string::npos));
}

class TorchImporter {
 public:
  TorchImporter(ByteStream& input, schema::Database& target)
      : json_(input),
        target_(target),
        writer_(target),
        processes_(writer_.catalog()),
        records_(target, writer_, processes_, clock_) {}

  void run() {
    bool cut_short = false;
    try {
      read_document();
    } catch (const JsonCutShort&) {
      cut_short = true;
    }
    if (!cut_short) check_text_after_end();
    check_has_records(cut_short);
    records_.finish();
    if (processes_.are_mixed()) {
      note("several_processes",
           "This file mixes the events of several processes and does not say whose each kernel is, so work "
           "may be matched with the wrong call. Give the folder of the original files instead.");
    }
    if (has_estimates_)
      note("estimates", "Graphs were sampled: the times of most operations inside them are estimates.");
    processes_.assign_ranks(file_.rank);
    for (torch::FileProcess& process : processes_.all()) store(process, cut_short);
    writer_.commit();
    forget_stray_times(target_, kLongestTraceNs);
    // Tools that join files keep this time, but may drop baseTimeNanoseconds.
    schema::Statement(target_,
                      "INSERT INTO raw_fact SELECT id, 'clock', 'first_ts_ns', start_ns + ? FROM raw_process "
                      "WHERE start_ns NOT NULL")
        .run(clock_.source_time(0));
    clock_.set_origin(target_, base_time_ns_);
    target_.execute("COMMIT");
  }

 private:
  void note(std::string_view code, std::string_view message) {
    writer_.add(schema::Note{.process = processes_.all()[0].id, .code = code, .message = message});
  }

  void store(torch::FileProcess& process, bool cut_short) {
    const bool is_alone = processes_.all().size() == 1;
    process.record.driver_version = file_.driver_version;
    process.record.cupti_version = file_.cupti_version;
    // A joined file names the host of one rank only.
    if (is_alone) process.record.host = file_.host;
    for (auto [number, device] : devices_) {
      device.process = process.id;
      if (is_alone || process.devices.contains(number)) writer_.catalog().add_device(device);
    }
    finish_process(writer_, process,
                   cut_short
                       ? "The file is cut short. torch.profiler writes one kind of record after "
                         "another, so records of any kind and time may be missing. Copy or export it again."
                       : "");
  }

  void read_document() {
    if (json_.at_array()) return read_events();
    json_.members([this](std::string_view key) { read_section(key); });
  }

  void read_section(std::string_view key) {
    if (key == "traceevents") {
      has_event_list_ = true;
      read_events();
    } else if (key == "deviceproperties") {
      int64_t count = 0;
      json_.elements([&] { read_device(count++); });
    } else if (key == "distributedinfo") {
      json_.members([this](std::string_view name) {
        if (name != "rank") return json_.skip();
        file_.rank = id_or_unknown(json_.number());
      });
    } else if (key == "basetimenanoseconds") {
      base_time_ns_ = std::clamp<int64_t>(json_.number(), 0, schema::kLatestTime);
    } else if (key == "cudadriverversion") {
      file_.driver_version = json_.number();
    } else if (key == "cuptiversion") {
      file_.cupti_version = json_.number();
    } else if (key == "hostname") {
      file_.host = json_.text();
    } else {
      if (other_format_.empty()) other_format_ = json_format_with(key);
      json_.skip();
    }
  }

  void read_events() {
    torch::Event event;
    json_.elements([&] {
      torch::read_event(json_, event);
      if (event.category == torch::Category::kLegacyGpuTime)
        throw BadFile(std::string(kLegacyAutogradAdvice));
      if (other_format_.empty()) other_format_ = json_format_with(event.given_name);
      has_foreign_events_ |= event.category == torch::Category::kOther && event.duration_ns != kUnknown &&
                             !event.name.starts_with("PyTorch Profiler");
      has_estimates_ |= event.estimated == 1;
      records_.add(event);
    });
  }

  void read_device(int64_t position) {
    schema::Device device{.device = position};
    bool is_amd = false;
    json_.members([&](std::string_view key) {
      for (const auto& [known, member] : kDeviceNumbers) {
        if (key != known) continue;
        device.*member = json_.number();
        return;
      }
      if (key == "name") {
        device.name = json_.text();
        is_amd |= device.name.find("AMD") != std::string::npos;
      } else if (key == "warpsize") {
        is_amd |= json_.number() > kThreadsInWarp;
      } else if (key == "maxthreadspermultiprocessor") {
        device.max_warps_per_sm = positive_or_unknown(json_.number() / kThreadsInWarp);
      } else {
        json_.skip();
      }
    });
    // What follows from a compute capability, occupancy included, holds only for NVIDIA's GPUs.
    if (is_amd) device.compute_major = device.compute_minor = device.max_warps_per_sm = kUnknown;
    if (device.device >= 0 && std::ssize(devices_) < kMostDevices) devices_[device.device] = device;
  }

  void check_text_after_end() {
    const std::string after_end = json_.finish();
    if (begins_trace(after_end))
      throw BadFile(
          "holds several JSON documents. Give each trace a file of its own, and name their folder.");
    if (!after_end.empty()) {
      note("text_after_end",
           "Text follows the end of the trace, as when it was written over a longer file. It is left out.");
    }
  }

  void check_has_records(bool cut_short) {
    if (records_.has_records()) return;
    if (!other_format_.empty()) throw BadFile(std::string(other_format_));
    if (cut_short)
      throw BadFile("is JSON that is cut short before its first event. Copy or export it again.");
    if (!has_event_list_ || has_foreign_events_) {
      throw BadFile("is JSON, but not a torch.profiler trace. Give a file that export_chrome_trace wrote.");
    }
    note("no_records",
         "This trace holds no events. Check that the profiler's schedule reaches its active steps.");
  }

  JsonReader json_;
  schema::Database& target_;
  schema::Writer writer_;
  ImportClock clock_;
  torch::FileProcesses processes_;
  torch::RecordWriter records_;
  schema::Process file_;  // what the sections beside the events say
  std::map<int64_t, schema::Device> devices_;
  int64_t base_time_ns_ = 0;
  bool has_event_list_ = false;
  bool has_foreign_events_ = false;
  bool has_estimates_ = false;
  std::string_view other_format_;
};

}  // namespace

void import_torch(const ForeignFile& file, schema::Database& target) {
  schema::create_trace(target, 0);
  TorchImporter(*file.bytes, target).run();
}

}  // namespace gpuinject::analyze
