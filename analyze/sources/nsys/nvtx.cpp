// NVTX ranges, marks, and the names of domains and threads.
#include <fmt/core.h>

#include <optional>

#include "analyze/base/big_vector.h"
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

  void read_events() {
    source_.tables.scan(
        kTable,
        {"start", "end", "category", "color", "eventType", "globalTid", "domainId", "text", "textId",
         "uint64Value", "int64Value", "uint32Value", "int32Value", "doubleValue", "floatValue"},
        [this](Row row) { add(row); });
    const char* name = waiting_names_.begin();
    for (auto [range, pid, id] : waiting_) {
      std::string& domain = domains_[{pid, id}];
      if (domain.empty()) domain = fmt::format("domain {}", id);
      range.domain = domain;
      range.name = {name, range.name.size()};
      name += range.name.size();
      source_.writer.add(range);
    }
  }

 private:
  // A domain can be created after its first use in the table's order.
  struct WaitingRange {
    schema::Range range;  // only the size of its name still holds
    int64_t pid;
    int64_t domain_id;
  };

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
    const int64_t pid = pid_of(global_tid);
    if (type == kDomainCreate) domains_[{pid, domain_id}] = range.name;
    const std::optional<schema::RangeKind> kind = range_kind(type, range.end_ns);
    if (!kind) return;
    range.kind = *kind;
    range.thread = source_.thread(global_tid);
    if (domain_id > 0) range.domain = domains_[{pid, domain_id}];
    read_payload(row, range);
    mend_unfinished(range);
    source_.process(pid).cover(range.start_ns, range.end_ns);
    if (domain_id <= 0 || !range.domain.empty()) return source_.writer.add(range);
    waiting_.push_back({range, pid, domain_id});
    waiting_names_.append(range.name.data(), range.name.data() + range.name.size());
  }

  Export& source_;
  schema::IntegersMap<2, std::string> domains_;  // by process and id
  BigVector<WaitingRange> waiting_;
  BigVector<char> waiting_names_;
  int64_t system_clock_ns_ = kUnknown;  // at the session's start
  int64_t session_ns_ = kUnknown;
};

}  // namespace

void import_nvtx(Export& source) {
  NvtxImporter importer(source);
  importer.read_session();
  importer.read_events();
}

}  // namespace gpuinject::analyze::nsys
