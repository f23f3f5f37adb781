#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {

Export::Export(TableScanner& tables, schema::Writer& writer)
    : tables(tables), writer(writer), streams(writer.catalog()) {
  tables.scan("StringIds", {"id", "value"}, [this](Row row) {
    const int64_t id = row.integer();
    if (id != schema::kUnknown) strings_.emplace(id, row.text());
  });
}

std::string_view Export::string(int64_t id) const {
  const auto found = strings_.find(id);
  return found != strings_.end() ? found->second : std::string_view();
}

ImportedProcess* Export::find_process(int64_t pid) {
  const auto found = pid == schema::kUnknown ? processes_.begin() : processes_.find(pid);
  return found != processes_.end() ? &found->second : nullptr;
}

ImportedProcess& Export::process(int64_t pid) {
  if (ImportedProcess* known = find_process(pid)) return *known;
  const schema::Process record{.pid = pid == schema::kUnknown ? 0 : pid, .source = "nsys"};
  return processes_[record.pid] = {writer.catalog().add_process(record), record};
}

schema::ThreadId Export::thread(int64_t global_tid) {
  const auto [entry, is_new] = threads_.try_emplace(thread_key(global_tid));
  if (is_new) entry->second = writer.catalog().thread(process(pid_of(global_tid)).id, tid_of(global_tid));
  return entry->second;
}

}  // namespace gpuinject::analyze::nsys
