// NVTX ranges, marks, and the names of domains and threads.
#include <fmt/core.h>

#include <optional>

#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {
namespace {

using schema::kUnknown;

constexpr const char* kTable = "NVTX_EVENTS";

// The numbers of ENUM_NSYS_EVENT_TYPE. Those from 65 come from imported NVTXT files.
constexpr int64_t kDomainCreate = 75;
constexpr int64_t kMark = 34, kTextMark = 65;
constexpr int64_t kPush = 35, kPushPop = 59, kTextPush = 66, kTextPushPop = 70;
constexpr int64_t kStart = 37, kStartEnd = 60, kTextStart = 68, kTextStartEnd = 71;
constexpr int64_t kThreadName = 39;

std::optional<schema::RangeKind> range_kind(int64_t type, int64_t end_ns) {
  switch (type) {
    case kPush:
    case kPushPop:
    case kTextPush:
    case kTextPushPop:
      return schema::RangeKind::kPushPop;
    case kStart:
    case kStartEnd:
    case kTextStart:
    case kTextStartEnd:
      return schema::RangeKind::kStartEnd;
    case kMark:
    case kTextMark:
      return schema::RangeKind::kMark;
    case kUnknown:
      return end_ns == kUnknown ? schema::RangeKind::kMark : schema::RangeKind::kPushPop;
    default:
      return std::nullopt;
  }
}

// Takes the columns text and textId.
std::string_view read_name(const Export& source, Row& row) {
  const std::string_view text = row.text();
  const int64_t id = row.integer();
  return text.empty() ? source.string(id) : text;
}

void read_payload(Row& row, schema::Range& range) {
  for (int column = 0; column < 4; ++column) {
    if (const int64_t value = row.integer(); value != kUnknown) range.payload = value;
  }
  for (int column = 0; column < 2; ++column) {
    if (const std::optional<double> value = row.real()) range.payload = *value;
  }
}

class NvtxImporter {
 public:
  explicit NvtxImporter(Export& source) : source_(source) {}

  void read_session() {
    source_.tables.scan("TARGET_INFO_SESSION_START_TIME", {"systemClockNs"},
                        [this](Row row) { system_clock_ns_ = row.integer(); });
    source_.tables.scan("ANALYSIS_DETAILS", {"duration"}, [this](Row row) { session_ns_ = row.integer(); });
  }

  // A domain can be created after its first use in the table's order. Such ranges wait for a second pass.
  void read_events() {
    scan();
    is_second_pass_ = true;
    if (has_waiting_ranges_) scan();
  }

 private:
  struct Domain {
    std::string name;
    int64_t created_in_row = INT64_MAX;
  };

  void scan() {
    row_ = 0;
    source_.tables.scan(
        kTable,
        {"start", "end", "category", "color", "eventType", "globalTid", "domainId", "text", "textId",
         "uint64Value", "int64Value", "uint32Value", "int32Value", "doubleValue", "floatValue"},
        [this](Row row) { add(row); });
  }

  // A range that was still open at the exit can come with both times on the system's clock, long after the
  // session's end.
  void mend_unfinished(schema::Range& range) const {
    if (range.end_ns != range.start_ns || system_clock_ns_ <= 0 || range.start_ns < system_clock_ns_) return;
    if (range.start_ns <= session_ns_ || range.start_ns - system_clock_ns_ > session_ns_) return;
    range.start_ns -= system_clock_ns_;
    range.end_ns = kUnknown;
  }

  void add(Row row) {
    schema::Range range{.start_ns = row.integer(),
                        .end_ns = row.integer(),
                        .category = positive_or_unknown(row.integer()),
                        .color = row.integer()};
    const int64_t type = row.integer();
    const int64_t global_tid = row.integer();
    const int64_t domain_id = row.integer();
    range.name = read_name(source_, row);
    if (type == kThreadName) source_.thread_names[thread_key(global_tid)] = range.name;
    Domain* domain = domain_id > 0 ? &domains_[{pid_of(global_tid), domain_id}] : nullptr;
    ++row_;
    if (type == kDomainCreate && domain != nullptr) *domain = {std::string(range.name), std::min(domain->created_in_row, row_)};
    const std::optional<schema::RangeKind> kind = range_kind(type, range.end_ns);
    if (!kind) return;
    const bool waits = domain != nullptr && row_ < domain->created_in_row;
    has_waiting_ranges_ |= waits;
    if (waits != is_second_pass_) return;
    range.kind = *kind;
    range.thread = source_.thread(global_tid);
    if (domain != nullptr && domain->name.empty()) domain->name = fmt::format("domain {}", domain_id);
    if (domain != nullptr) range.domain = domain->name;
    read_payload(row, range);
    mend_unfinished(range);
    source_.process(pid_of(global_tid)).cover(range.start_ns, range.end_ns);
    source_.writer.add(range);
  }

  Export& source_;
  schema::IntegersMap<2, Domain> domains_;  // by process and id
  int64_t system_clock_ns_ = kUnknown;           // at the session's start
  int64_t session_ns_ = kUnknown;
  int64_t row_ = 0;
  bool has_waiting_ranges_ = false;
  bool is_second_pass_ = false;
};

}  // namespace

void import_nvtx(Export& source) {
  NvtxImporter importer(source);
  importer.read_session();
  importer.read_events();
}

}  // namespace gpuinject::analyze::nsys
