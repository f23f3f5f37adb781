#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "schema/database.h"
#include "schema/intern_cache.h"
#include "schema/records.h"

namespace gpuinject::schema {

// Stores the things that records refer to, each once, and hands out their ids. Looking one up again costs a
// hash lookup. Descriptions may arrive before or after the records that mention them.
class CatalogWriter {
 public:
  explicit CatalogWriter(Database& database);

  ProcessId add_process(const Process& process);
  void update_process(ProcessId id, const Process& process);
  // Replaces an earlier description of the same device.
  void add_device(const Device& device);

  ThreadId thread(ProcessId process, int64_t tid);
  void name_thread(ThreadId thread, std::string_view name);

  // A context is on one device. `device` is kUnknown where the record does not say, and `stream` where the
  // record concerns the whole context.
  StreamId stream(ProcessId process, int64_t device, int64_t context, int64_t stream);
  void describe_stream(StreamId stream, StreamKind kind, int64_t priority);
  void name_stream(StreamId stream, std::string_view name);
  void name_context(ProcessId process, int64_t context, std::string_view name);

  StringId string(std::string_view text);
  // Takes a mangled or a demangled name. A source that has both gives the mangled one second.
  KernelNameId kernel_name(std::string_view name, std::string_view mangled_name = {});
  ConfigId config(const LaunchConfig& config);
  int64_t label(const Range& range, std::string_view base_name);

  ProcessId process_of(ThreadId thread) const { return thread_processes_.at(thread); }
  ProcessId process_of(StreamId stream) const {
    return std::prev(stream_processes_.upper_bound(stream))->second;
  }

  void forget(const UnusedRows& unused);
  // Frees their memory and keeps their rows. The driver makes a stream for each graph that is instantiated.
  void forget_idle_streams();

 private:
  struct Context {
    int64_t id = 0;
    bool has_device = false;
    std::optional<int64_t> highest_forgotten_stream;
  };
  struct Stream {
    StreamId id{};
    Context* context = nullptr;
    bool is_idle = false;  // since idle streams were last forgotten
  };

  template <class... Values>
  int64_t insert(Statement& statement, const Values&... values) {
    statement.run(values...);
    return database_.last_row_id();
  }
  Context& context(ProcessId process, int64_t context);
  StreamId stream_row(ProcessId process, const Context& owner, int64_t stream);

  Database& database_;
  Statement insert_string_;
  Statement insert_kernel_name_;
  Statement insert_config_;
  Statement insert_label_;
  TextCache strings_;
  TextCache kernel_names_;
  IntegersCache<14> configs_;
  IntegersCache<6> labels_;
  IntegersMap<2, ThreadId> threads_;
  IntegersMap<2, Context> contexts_;
  IntegersMap<3, Stream> streams_;
  std::unordered_map<ThreadId, ProcessId> thread_processes_;
  std::map<StreamId, ProcessId> stream_processes_;  // each holds for the ids up to the next
  size_t streams_kept_ = 0;
};

}  // namespace gpuinject::schema
