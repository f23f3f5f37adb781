#include "schema/catalog_writer.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "schema/demangle.h"
#include "schema/secrets.h"

namespace gpuinject::schema {

CatalogWriter::CatalogWriter(Database& database)
    : database_(database),
      insert_string_(database, "INSERT INTO raw_string VALUES (NULL, ?)"),
      insert_kernel_name_(database, "INSERT INTO raw_kernel_name VALUES (NULL, ?, ?)"),
      insert_config_(database, "INSERT INTO raw_launch_config VALUES (NULL, ?,?,?,?,?,?,?,?,?,?,?,?,?,?)"),
      insert_label_(database, "INSERT INTO raw_label VALUES (NULL, ?, ?, ?, ?, ?, ?)") {}

ProcessId CatalogWriter::add_process(const Process& process) {
  database_.execute("INSERT INTO raw_process (pid, source) VALUES (0, '')");
  const ProcessId id{database_.last_row_id()};
  update_process(id, process);
  return id;
}

void CatalogWriter::update_process(ProcessId id, const Process& process) {
  Statement(database_, "REPLACE INTO raw_process VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)")
      .run(id, process.pid, process.parent_pid, process.host, masked_options(process.command), process.rank,
           process.run_id, ExactText{process.source}, process.driver_version, process.cupti_version,
           process.start_ns, process.end_ns, process.ending, process.complete);
}

void CatalogWriter::add_device(const Device& device) {
  Statement(database_, "DELETE FROM raw_device WHERE process_id = ? AND device = ?")
      .run(device.process, device.device);
  Statement(database_, "INSERT INTO raw_device VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)")
      .run(device.process, device.device, device.name, device.uuid, device.compute_major,
           device.compute_minor, device.multiprocessors, device.memory_bytes, device.memory_bytes_per_second,
           device.max_warps_per_sm, device.max_blocks_per_sm, device.registers_per_sm,
           device.shared_bytes_per_sm);
}

ThreadId CatalogWriter::thread(ProcessId process, int64_t tid) {
  const std::array key{static_cast<int64_t>(process), tid};
  if (const auto found = threads_.find(key); found != threads_.end()) return found->second;
  Statement statement(database_, "INSERT INTO raw_thread (process_id, tid) VALUES (?, coalesce(?, 0))");
  const ThreadId id{insert(statement, process, tid)};
  thread_processes_[id] = process;
  return threads_[key] = id;
}

void CatalogWriter::name_thread(ThreadId thread, std::string_view name) {
  Statement(database_, "UPDATE raw_thread SET name = ? WHERE id = ?").run(name, thread);
}

CatalogWriter::Context& CatalogWriter::context(ProcessId process, int64_t context) {
  const std::array key{static_cast<int64_t>(process), context};
  if (const auto found = contexts_.find(key); found != contexts_.end()) return found->second;
  Statement statement(database_, "INSERT INTO raw_context (process_id, context) VALUES (?, coalesce(?, 0))");
  const int64_t id = insert(statement, process, context);
  return contexts_[key] = {.id = id};
}

StreamId CatalogWriter::stream_row(ProcessId process, const Context& owner, int64_t stream) {
  // This reads the whole table, but a new stream has a higher number than those before it.
  if (owner.highest_forgotten_stream && stream <= *owner.highest_forgotten_stream) {
    Statement known(database_, "SELECT id FROM raw_stream WHERE context_id = ? AND stream IS ?");
    known.bind(owner.id, stream);
    if (known.step()) return StreamId{known.integer(0)};
  }
  Statement statement(database_, "INSERT INTO raw_stream (context_id, stream) VALUES (?, ?)");
  const StreamId id{insert(statement, owner.id, stream)};
  if (stream_processes_.empty() || stream_processes_.rbegin()->second != process)
    stream_processes_[id] = process;
  return id;
}

void CatalogWriter::forget_idle_streams() {
  constexpr size_t kNewStreamsBetween = 4096;
  if (streams_.size() < streams_kept_ + kNewStreamsBetween) return;
  for (auto entry = streams_.begin(); entry != streams_.end();) {
    if (!std::exchange(entry->second.is_idle, true)) {
      ++entry;
      continue;
    }
    std::optional<int64_t>& highest = entry->second.context->highest_forgotten_stream;
    highest = std::max(highest, std::optional(entry->first[2]));
    entry = streams_.erase(entry);
  }
  streams_kept_ = streams_.size();
}

StreamId CatalogWriter::stream(ProcessId process, int64_t device, int64_t context, int64_t stream) {
  const std::array key{static_cast<int64_t>(process), context, stream};
  auto found = streams_.find(key);
  if (found == streams_.end()) {
    Context& owner = this->context(process, context);
    found = streams_.emplace(key, Stream{stream_row(process, owner, stream), &owner}).first;
  }
  found->second.is_idle = false;
  Context& owner = *found->second.context;
  if (!owner.has_device && device != kUnknown) {
    Statement(database_, "UPDATE raw_context SET device = ? WHERE id = ?").run(device, owner.id);
    owner.has_device = true;
  }
  return found->second.id;
}

void CatalogWriter::describe_stream(StreamId stream, StreamKind kind, int64_t priority) {
  Statement(database_, "UPDATE raw_stream SET kind = ?, priority = coalesce(?, priority) WHERE id = ?")
      .run(kind, priority, stream);
}

void CatalogWriter::name_stream(StreamId stream, std::string_view name) {
  Statement(database_, "UPDATE raw_stream SET name = ? WHERE id = ?").run(name, stream);
}

void CatalogWriter::name_context(ProcessId process, int64_t context, std::string_view name) {
  Statement(database_, "UPDATE raw_context SET name = ? WHERE id = ?")
      .run(name, this->context(process, context).id);
}

StringId CatalogWriter::string(std::string_view text) {
  return StringId{strings_.id_of(text, [&] { return insert(insert_string_, ExactText{masked_urls(text)}); })};
}

KernelNameId CatalogWriter::kernel_name(std::string_view name, std::string_view mangled_name) {
  return KernelNameId{kernel_names_.id_of(name, [&] {
    const std::string readable = demangle(name);
    return insert(insert_kernel_name_, ExactText{readable}, readable == name ? mangled_name : name);
  })};
}

ConfigId CatalogWriter::config(const LaunchConfig& config) {
  const auto key = std::bit_cast<std::array<int64_t, 14>>(config);
  return ConfigId{configs_.id_of(key, [&] {
    return std::apply([this](auto... values) { return insert(insert_config_, values...); }, key);
  })};
}

int64_t CatalogWriter::label(const Range& range, std::string_view base_name) {
  const int64_t domain = range.domain.empty() ? kUnknown : static_cast<int64_t>(string(range.domain));
  const std::array key{static_cast<int64_t>(range.thread),
                       static_cast<int64_t>(range.kind),
                       static_cast<int64_t>(string(base_name)),
                       domain,
                       range.category,
                       range.color};
  return labels_.id_of(key, [&] {
    return std::apply([this](auto... values) { return insert(insert_label_, values...); }, key);
  });
}

void CatalogWriter::forget(const UnusedRows& unused) {
  if (unused.table == "raw_string") strings_.forget(unused);
  if (unused.table == "raw_kernel_name") kernel_names_.forget(unused);
  if (unused.table == "raw_launch_config") configs_.forget(unused);
  if (unused.table == "raw_label") labels_.forget(unused);
  if (unused.table == "raw_thread") {
    unused.erase_values_from(threads_);
    unused.erase_keys_from(thread_processes_);
  }
  if (unused.table == "raw_stream")
    std::erase_if(streams_, [&](const auto& entry) { return unused.has(entry.second.id); });
}

}  // namespace gpuinject::schema
