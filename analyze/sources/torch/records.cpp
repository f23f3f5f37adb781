#include "analyze/sources/torch/records.h"

#include <utility>

namespace gpuinject::analyze::torch {
namespace {

using schema::kUnknown;

constexpr size_t kMostNames = 65'536;
constexpr size_t kLongestName = 256;

// These two follow the order of their enums, from 1.
constexpr std::string_view kDirections[] = {"htod", "dtoh", "htoa", "atoh", "atoa",
                                            "atod", "dtoa", "dtod", "htoh", "ptop"};
constexpr std::string_view kMemoryKinds[] = {"pageable", "pinned",       "device",       "array",
                                             "managed",  "devicestatic", "managedstatic"};

template <class Enum>
Enum enum_named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), folded(name));
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin() + 1);
}

// The text after `opening` and before `closing`, to the end if that is missing.
std::string_view between(std::string_view text, char opening, char closing) {
  const size_t start = text.find(opening);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + 1);
  return text.substr(0, text.find(closing));
}

schema::MemoryKind memory_kind_named(std::string_view name) {
  return enum_named<schema::MemoryKind>(kMemoryKinds, name);
}

schema::SyncKind sync_kind_named(std::string_view name) {
  constexpr std::string_view kKinds[] = {"eventsync", "streamwaitevent", "streamsync", "contextsync"};
  return enum_named<schema::SyncKind>(kKinds, name);
}

// Many waits can name one recording of an event, and each recording is stored once.
schema::Statement event_record_inserter(schema::Database& database) {
  database.execute(
      "CREATE TEMP TABLE event_record (correlation_id INTEGER PRIMARY KEY, device, context, stream, event)");
  return {database, "INSERT OR IGNORE INTO event_record VALUES (?, ?, ?, ?, ?)"};
}

int64_t device_of(const Event& event) {
  return std::max<int64_t>(id_or_unknown(event.device != kUnknown ? event.device : event.pid), 0);
}

int64_t stream_number(const Event& event) {
  return id_or_unknown(event.stream != kUnknown ? event.stream : event.tid);
}

}  // namespace

int64_t whole_second(int64_t time_ns) {
  constexpr int64_t kSecond = 1'000'000'000;
  return time_ns - (time_ns % kSecond + kSecond) % kSecond;
}

RecordWriter::RecordWriter(schema::Database& database, schema::Writer& writer, ImportedProcess& process)
    : database_(database),
      writer_(writer),
      process_(process),
      streams_(writer.catalog()),
      stacks_(database, writer),
      remember_event_record_(event_record_inserter(database)) {}

RecordWriter::Times RecordWriter::times_of(const Event& event) {
  const auto is_time = [](int64_t time_ns) {
    return time_ns > -schema::kLatestTime && time_ns < schema::kLatestTime;
  };
  // CUPTI gives what it could not time a start and an end of 0.
  if (!is_time(event.ts_ns) || (event.ts_ns == 0 && event.duration_ns == 0)) return {};
  if (zero_ns_ == kUnknown) zero_ns_ = whole_second(event.ts_ns);
  Times times{.start_ns = event.ts_ns - zero_ns_};
  if (is_time(event.duration_ns) && event.duration_ns >= 0) times.end_ns = times.start_ns + event.duration_ns;
  if (event.category != Category::kPythonFunction && event.category != Category::kOverhead) {
    process_.cover(times.start_ns, times.end_ns);
  }
  return times;
}

schema::ThreadId RecordWriter::thread_of(const Event& event) {
  const auto [entry, is_new] = threads_.try_emplace({event.pid, event.tid});
  if (is_new) {
    entry->second = writer_.catalog().thread(process_.id, event.tid == kUnknown ? 0 : event.tid);
    if (process_.record.pid == 0 && event.pid > 0) process_.record.pid = event.pid;
  }
  return entry->second;
}

schema::StreamId RecordWriter::stream_of(const Event& event, int64_t stream) {
  return streams_.stream(process_.id, device_of(event), id_or_unknown(event.context), stream);
}

schema::GpuWork RecordWriter::work_of(const Event& event) {
  const Times times = times_of(event);
  schema::GpuWork work{stream_of(event, std::max<int64_t>(stream_number(event), 0)), times.start_ns,
                       times.end_ns, event.correlation};
  set_graph(work, event.graph, event.graph_node);
  return work;
}

void RecordWriter::add_call(const Event& event) {
  if (calling_pid_ == kUnknown) calling_pid_ = event.pid;
  has_several_callers_ |= event.pid != kUnknown && event.pid != calling_pid_;
  const Times times = times_of(event);
  const schema::SiteId site = writer_.site(
      thread_of(event), event.name.empty() ? "unknown call" : std::string_view(event.name), kUnknown);
  const schema::Call call{site, times.start_ns, times.end_ns, event.correlation};
  process_.note(call);
  writer_.add(call);
}

void RecordWriter::add_kernel(const Event& event) {
  const schema::LaunchConfig config{.name = writer_.catalog().kernel_name(
                                        event.name.empty() ? "unknown kernel" : std::string_view(event.name)),
                                    .grid_x = event.grid[0],
                                    .grid_y = event.grid[1],
                                    .grid_z = event.grid[2],
                                    .block_x = event.block[0],
                                    .block_y = event.block[1],
                                    .block_z = event.block[2],
                                    .registers = event.registers,
                                    // The file has only the sum of the two.
                                    .static_shared_bytes = event.shared_bytes,
                                    .dynamic_shared_bytes = event.shared_bytes == kUnknown ? kUnknown : 0};
  const schema::Kernel kernel{work_of(event), writer_.catalog().config(config)};
  process_.note(kernel);
  writer_.add(kernel);
}

// The name is like "Memcpy HtoD (Pageable -> Device)".
void RecordWriter::add_copy(const Event& event) {
  writer_.add(schema::Memcpy{
      .work = work_of(event),
      .bytes = event.bytes,
      .direction = enum_named<schema::CopyDirection>(kDirections, between(event.name, ' ', ' ')),
      .src_kind = memory_kind_named(between(event.name, '(', '>')),
      .dst_kind = memory_kind_named(between(event.name, '>', ')')),
      .src_device = id_or_unknown(event.from_device),
      .dst_device = id_or_unknown(event.to_device)});
}

// The correlation id of the call that recorded an event serves as the id of that recording.
void RecordWriter::add_sync(const Event& event) {
  const Times times = times_of(event);
  const schema::SyncKind kind = sync_kind_named(event.name);
  const bool on_stream = kind != schema::SyncKind::kEvent && kind != schema::SyncKind::kContext;
  const int64_t recording = positive_or_unknown(id_or_unknown(event.event_correlation));
  writer_.add(schema::Sync{stream_of(event, on_stream ? stream_number(event) : kUnknown), times.start_ns,
                           times.end_ns, event.correlation, kind, id_or_unknown(event.event), recording});
  if (recording == kUnknown || id_or_unknown(event.event_stream) == kUnknown) return;
  remember_event_record_.run(recording, device_of(event), id_or_unknown(event.context), event.event_stream,
                             id_or_unknown(event.event));
}

void RecordWriter::add_range(const Event& event) {
  const Times times = times_of(event);
  const schema::ThreadId thread = thread_of(event);
  // Before user_annotation existed, the profiler's steps were operators too.
  const bool is_operator = event.category == Category::kOperator && !event.name.starts_with("ProfilerStep#");
  writer_.add(schema::Range{.thread = thread,
                            .kind = is_operator ? schema::RangeKind::kOperator : schema::RangeKind::kPushPop,
                            .name = event.name,
                            .start_ns = times.start_ns,
                            .end_ns = times.end_ns});
  stacks_.add_operator(thread, times.start_ns, times.end_ns, event.call_stack);
}

void RecordWriter::remember_name(const Event& event) {
  const std::string what = folded(event.name);
  if ((what != "processname" && what != "threadname") || names_.size() >= kMostNames) return;
  names_[{event.pid, what == "threadname" ? event.tid : kUnknown}] = event.given_name.substr(0, kLongestName);
}

void RecordWriter::add(const Event& event) {
  has_records_ |= event.category != Category::kOther && event.category != Category::kMetadata;
  switch (event.category) {
    case Category::kCall:
      return add_call(event);
    case Category::kKernel:
      return add_kernel(event);
    case Category::kMemcpy:
      return add_copy(event);
    case Category::kMemset:
      return writer_.add(
          schema::Memset{work_of(event), event.bytes, memory_kind_named(between(event.name, '(', ')'))});
    case Category::kSync:
      return add_sync(event);
    case Category::kEventRecord:
      if (event.correlation <= 0) return;
      return remember_event_record_.run(event.correlation, device_of(event), id_or_unknown(event.context),
                                        stream_number(event), id_or_unknown(event.event));
    case Category::kOperator:
    case Category::kAnnotation:
      return add_range(event);
    case Category::kPythonFunction: {
      const Times times = times_of(event);
      return stacks_.add_function(thread_of(event), times.start_ns, times.end_ns, event.name);
    }
    case Category::kOverhead: {
      const Times times = times_of(event);
      return writer_.add(schema::Overhead{thread_of(event), times.start_ns, times.end_ns, event.correlation,
                                          overhead_kind_named(event.name), event.name});
    }
    case Category::kMetadata:
      return remember_name(event);
    case Category::kOther:
      return;
  }
}

void RecordWriter::store_names() {
  if (calling_pid_ > 0) process_.record.pid = calling_pid_;
  process_.record.command = names_[{process_.record.pid, kUnknown}];
  for (const auto& [key, thread] : threads_) {
    if (const auto name = names_.find(key); name != names_.end())
      writer_.catalog().name_thread(thread, name->second);
  }
}

// A wait gives only the number of the stream that it waits for, which may be in another context.
void RecordWriter::store_event_records() {
  schema::Statement records(database_, R"(
    SELECT e.correlation_id, e.device, e.context, e.stream, e.event, only.id
    FROM event_record e
    LEFT JOIN (SELECT stream, min(id) AS id FROM raw_stream GROUP BY stream HAVING count(*) = 1) AS only
      ON only.stream = e.stream)");
  while (records.step()) {
    const schema::StreamId stream =
        records.integer(5) != kUnknown
            ? schema::StreamId{records.integer(5)}
            : streams_.stream(process_.id, records.integer(1), records.integer(2), records.integer(3));
    writer_.add(schema::EventRecord{stream, records.integer(0), records.integer(4), records.integer(0)});
  }
}

void RecordWriter::finish() {
  store_names();
  store_event_records();
  writer_.commit();
  stacks_.attach_to_calls();
  if (!has_several_callers_) return;
  writer_.add(schema::Note{
      .process = process_.id,
      .code = "several_processes",
      .message =
          "This file joins the traces of several processes and does not say whose each kernel is, so work "
          "may be matched with the wrong call. Give the folder of the original files instead."});
}

}  // namespace gpuinject::analyze::torch
