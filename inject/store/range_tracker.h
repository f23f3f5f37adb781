// Pairs the starts and ends of NVTX ranges, and stores those that are still open at a commit.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "schema/intern_cache.h"
#include "schema/records.h"

namespace gpuinject::inject {

class Recorder;

class RangeTracker {
 public:
  explicit RangeTracker(Recorder& recorder) : recorder_(recorder) {}

  // A range's domain must outlive the tracker; its name is copied. Each thread and domain has its own stack.
  void push(const schema::Range& range);
  void pop(schema::ThreadId thread, std::string_view domain, int64_t end_ns);
  // A thread's buffers are numbered. After a missing one, its pushes and pops no longer pair.
  void continue_thread(schema::ThreadId thread, uint64_t buffer_number);

  // For ranges with ids. The parts of one may come in any order.
  void start(uint64_t id, const schema::Range& range);
  void end(uint64_t id, schema::ThreadId thread, int64_t end_ns);
  // A range that has started and is not stored yet, so that details can be added; else null.
  schema::Range* find_unstored(uint64_t id);

  void add(const schema::Range& whole);
  void store_open_ranges();

  // A thread's row is needed while it has a range open.
  void spare_threads(schema::UnusedRows& unused) const;
  void forget_threads(const schema::UnusedRows& unused);

 private:
  struct Open {
    schema::Range range;
    std::string name;
    std::optional<schema::OpenRangeId> row;
    bool started = false;
  };
  // Entries above `depth` are kept for their memory.
  struct Stack {
    std::vector<Open> entries;
    size_t depth = 0;
  };
  using StackKey = std::pair<schema::ThreadId, const char*>;

  static void begin(Open& open, const schema::Range& range);
  void store_unfinished(Open& open);
  void finish(Open& open, int64_t end_ns);

  Recorder& recorder_;
  std::map<StackKey, Stack> stacks_;
  std::unordered_map<schema::ThreadId, uint64_t> next_buffer_;
  std::unordered_map<uint64_t, Open> by_id_;
};

}  // namespace gpuinject::inject
