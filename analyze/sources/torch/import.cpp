// torch.profiler's JSON traces, of any version.
#include "analyze/sources/importers.h"

#include "analyze/base/bad_file.h"
#include "analyze/sources/table_layout.h"
#include "analyze/sources/torch/records.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

using schema::kUnknown;

constexpr int64_t kThreadsInWarp = 32;
constexpr int64_t kMostDevices = 1024;

constexpr std::pair<std::string_view, int64_t schema::Device::*> kDeviceNumbers[] = {
    {"id", &schema::Device::device},
    {"computemajor", &schema::Device::compute_major},
    {"computeminor", &schema::Device::compute_minor},
    {"numsms", &schema::Device::multiprocessors},
    {"totalglobalmem", &schema::Device::memory_bytes},
    {"regspermultiprocessor", &schema::Device::registers_per_sm},
    {"sharedmempermultiprocessor", &schema::Device::shared_bytes_per_sm}};

class TorchImporter {
 public:
  TorchImporter(ByteStream& input, schema::Database& target)
      : json_(input),
        target_(target),
        writer_(target),
        process_{.record = {.source = "torch"}},
        records_(target, writer_, process_) {
    process_.id = writer_.catalog().add_process(process_.record);
  }

  void run() {
    bool cut_short = false;
    try {
      read_document();
      json_.finish();
    } catch (const JsonCutShort&) {
      cut_short = true;
    }
    check_has_records(cut_short);
    records_.finish();
    finish_process(writer_, process_,
                   cut_short
                       ? "The file is cut short. torch.profiler writes one kind of record after "
                         "another, so records of any kind and time may be missing. Copy or export it again."
                       : "");
    writer_.commit();
    set_origin();
    target_.execute("COMMIT");
  }

 private:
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
        process_.record.rank = id_or_unknown(json_.number());
      });
    } else if (key == "basetimenanoseconds") {
      base_time_ns_ = std::clamp<int64_t>(json_.number(), 0, schema::kLatestTime);
    } else if (key == "cudadriverversion") {
      process_.record.driver_version = json_.number();
    } else if (key == "cuptiversion") {
      process_.record.cupti_version = json_.number();
    } else if (key == "hostname") {
      process_.record.host = json_.text();
    } else {
      json_.skip();
    }
  }

  void read_events() {
    torch::Event event;
    json_.elements([&] {
      torch::read_event(json_, event);
      has_foreign_events_ |= event.category == torch::Category::kOther && event.duration_ns != kUnknown &&
                             !event.name.starts_with("PyTorch Profiler");
      records_.add(event);
    });
  }

  void read_device(int64_t position) {
    schema::Device device{.process = process_.id, .device = position};
    json_.members([&](std::string_view key) {
      for (const auto& [known, member] : kDeviceNumbers) {
        if (key != known) continue;
        device.*member = json_.number();
        return;
      }
      if (key == "name") {
        device.name = json_.text();
      } else if (key == "maxthreadspermultiprocessor") {
        device.max_warps_per_sm = positive_or_unknown(json_.number() / kThreadsInWarp);
      } else {
        json_.skip();
      }
    });
    if (device.device >= 0 && position < kMostDevices) writer_.catalog().add_device(device);
  }

  void check_has_records(bool cut_short) {
    if (records_.has_records()) return;
    if (cut_short)
      throw BadFile("is JSON that is cut short before its first event. Copy or export it again.");
    if (!has_event_list_ || has_foreign_events_) {
      throw BadFile("is JSON, but not a torch.profiler trace. Give a file that export_chrome_trace wrote.");
    }
    writer_.add(schema::Note{
        .process = process_.id,
        .code = "no_records",
        .message =
            "This trace holds no events. Check that the profiler's schedule reaches its active steps."});
  }

  // Times count from the whole second before the earliest record, whatever the order of the events.
  void set_origin() {
    schema::Statement(target_, "UPDATE raw_trace SET origin_unix_ns = ?")
        .run(base_time_ns_ + records_.zero_ns());
    if (process_.record.start_ns == kUnknown) return;
    const int64_t shift_ns = -torch::whole_second(process_.record.start_ns);
    if (shift_ns != 0) shift_times(target_, shift_ns);
  }

  JsonReader json_;
  schema::Database& target_;
  schema::Writer writer_;
  ImportedProcess process_;
  torch::RecordWriter records_;
  int64_t base_time_ns_ = 0;
  bool has_event_list_ = false;
  bool has_foreign_events_ = false;
};

}  // namespace

void import_torch(const ForeignFile& file, schema::Database& target) {
  schema::create_trace(target, 0);
  TorchImporter(*file.text, target).run();
}

}  // namespace gpuinject::analyze
