#include "inject/store/range_tracker.h"

#include <utility>

#include "inject/store/recorder.h"

namespace gpuinject::inject {
namespace {

// Bounds the memory of a program that opens ranges and never closes them. Later ones are stored as open.
constexpr size_t kMostOpenRanges = 50'000;

}  // namespace

void RangeTracker::begin(Open& open, const schema::Range& range) {
  open.range = range;
  open.name = range.name;
  open.row.reset();
  open.started = true;
}

void RangeTracker::add(const schema::Range& whole) {
  const int64_t end_ns = whole.kind == schema::RangeKind::kMark ? whole.start_ns : whole.end_ns;
  if (recorder_.was_captured(whole.start_ns, end_ns)) recorder_.writer().add(whole);
}

void RangeTracker::store_unfinished(Open& open) {
  if (!open.started || open.row || !recorder_.was_captured(open.range.start_ns, schema::kUnknown)) return;
  open.range.name = open.name;
  open.row = recorder_.writer().open_range(open.range);
}

void RangeTracker::finish(Open& open, int64_t end_ns) {
  recorder_.range_ended(open.name, open.range.start_ns, end_ns);
  if (open.row) return recorder_.writer().close_range(*open.row, end_ns);
  open.range.name = open.name;
  open.range.end_ns = end_ns;
  add(open.range);
}

void RangeTracker::push(const schema::Range& range) {
  Stack& stack = stacks_[{range.thread, range.domain.data()}];
  if (stack.depth >= kMostOpenRanges) {
    add(range);
  } else {
    if (stack.depth == stack.entries.size()) stack.entries.emplace_back();
    begin(stack.entries[stack.depth], range);
  }
  ++stack.depth;
}

void RangeTracker::pop(schema::ThreadId thread, std::string_view domain, int64_t end_ns) {
  Stack& stack = stacks_[{thread, domain.data()}];
  if (stack.depth == 0) return;  // it was pushed before a fork, or in a dropped buffer
  if (--stack.depth < kMostOpenRanges) return finish(stack.entries[stack.depth], end_ns);
  recorder_.lose("range_ends", 1, "too many ranges were open at once");
}

void RangeTracker::continue_thread(schema::ThreadId thread, uint64_t buffer_number) {
  if (std::exchange(next_buffer_[thread], buffer_number + 1) == buffer_number) return;
  for (auto entry = stacks_.lower_bound({thread, nullptr});
       entry != stacks_.end() && entry->first.first == thread; entry = stacks_.erase(entry)) {
    Stack& stack = entry->second;
    stack.entries.resize(std::min(stack.depth, stack.entries.size()));
    for (Open& open : stack.entries) store_unfinished(open);
  }
}

void RangeTracker::start(uint64_t id, const schema::Range& range) {
  if (by_id_.size() >= kMostOpenRanges && !by_id_.contains(id)) {
    recorder_.lose("range_ends", 1, "too many ranges were open at once");
    return add(range);
  }
  Open& open = by_id_[id];
  const int64_t end_ns = open.started ? schema::kUnknown : open.range.end_ns;
  store_unfinished(open);
  begin(open, range);
  if (end_ns == schema::kUnknown) return;
  open.range.kind = schema::RangeKind::kStartEnd;  // only another thread's buffer can overtake the start
  finish(open, end_ns);
  by_id_.erase(id);
}

void RangeTracker::end(uint64_t id, schema::ThreadId thread, int64_t end_ns) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || !found->second.started) {
    if (by_id_.size() < kMostOpenRanges) by_id_[id].range.end_ns = end_ns;
    return;
  }
  if (found->second.range.thread != thread) found->second.range.kind = schema::RangeKind::kStartEnd;
  finish(found->second, end_ns);
  by_id_.erase(found);
}

schema::Range* RangeTracker::find_unstored(uint64_t id) {
  const auto found = by_id_.find(id);
  return found != by_id_.end() && found->second.started && !found->second.row ? &found->second.range
                                                                              : nullptr;
}

void RangeTracker::store_open_ranges() {
  for (auto& entry : stacks_) {
    Stack& stack = entry.second;
    for (size_t index = 0; index < std::min(stack.depth, stack.entries.size()); ++index) {
      store_unfinished(stack.entries[index]);
    }
  }
  std::erase_if(stacks_, [](const auto& entry) { return entry.second.depth == 0; });
  for (auto& entry : by_id_) store_unfinished(entry.second);
}

void RangeTracker::spare_threads(schema::UnusedRows& unused) const {
  for (const auto& entry : stacks_) {
    if (entry.second.depth > 0) unused.ids.erase(static_cast<int64_t>(entry.first.first));
  }
  for (const auto& entry : by_id_) unused.ids.erase(static_cast<int64_t>(entry.second.range.thread));
}

void RangeTracker::forget_threads(const schema::UnusedRows& unused) { unused.erase_keys_from(next_buffer_); }

}  // namespace gpuinject::inject
