#include "inject/origins/origin_log.h"

#include <utility>

#include "inject/stacks/stack_recorder.h"
#include "inject/store/recorder.h"
#include "inject/support/clock.h"

namespace gpuinject::inject {

void OriginLog::add(Record record, OriginPointer origin) {
  constexpr size_t kMostEntries = size_t{1} << 18;
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= kMostEntries) return void(++dropped_);
  std::visit(
      [&](auto& row) {
        row.process = Recorder::kProcess;
        row.time_ns = unix_ns() - origin_unix_ns_;
      },
      record);
  entries_.emplace_back(record, std::move(origin));
}

void OriginLog::drain(Recorder& recorder, bool last) {
  constexpr size_t kMostWaiting = size_t{1} << 17;
  std::unique_lock lock(mutex_);
  std::vector<Entry> entries = std::exchange(entries_, {});
  const int64_t dropped = std::exchange(dropped_, 0);
  lock.unlock();
  if (dropped > 0) recorder.lose("origins", dropped, "taken faster than they could be stored");

  waiting_.insert(waiting_.end(), std::make_move_iterator(entries.begin()),
                  std::make_move_iterator(entries.end()));
  const bool can_wait = !last && waiting_.size() < kMostWaiting;
  schema::Writer& writer = recorder.writer();
  auto entry = waiting_.begin();
  for (; entry != waiting_.end(); ++entry) {
    const Origin* origin = entry->second.get();
    if (can_wait && origin != nullptr && origin->stack && !origin->stack->resolved) break;
    if (auto* call = std::get_if<schema::CallOrigin>(&entry->first))
      call->correlation_id = recorder.widen(static_cast<uint32_t>(call->correlation_id));
    std::visit(
        [&](auto& row) {
          if (origin != nullptr) {
            row.origin =
                writer.origins().origin(*origin, origin->stack ? store_stack(*origin->stack, writer.stacks())
                                                               : schema::StackId{schema::kUnknown});
          }
          writer.add(row);
        },
        entry->first);
  }
  waiting_.erase(waiting_.begin(), entry);
}

}  // namespace gpuinject::inject
