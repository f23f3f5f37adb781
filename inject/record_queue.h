// The buffers that CUPTI and NVTX fill, and the one queue that carries them and all else to the writer.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "schema/settings.h"

namespace gpuinject::inject {

class Recorder;

struct Buffer {
  enum class Source : uint8_t { kCupti, kNvtx, kWaits };

  uint8_t* data = nullptr;
  size_t capacity = 0;
  size_t used = 0;
  int64_t issued_unix_ns = 0;
  Source source = Source::kCupti;
  bool may_be_unfinished = false;  // a forced flush delivered it
};

// Its lock is never held across a call to CUPTI or SQLite. It is never destroyed.
class RecordQueue {
 public:
  using Task = std::function<void(Recorder&)>;
  struct Item {
    Buffer buffer;
    Task task;  // set in place of a buffer
  };

  // What a full queue has cost.
  struct Overflow {
    int64_t dropped_records = 0;
    int64_t first_drop_unix_ns = 0;
    int64_t last_drop_unix_ns = 0;
    int64_t waited_ns = 0;
  };

  explicit RecordQueue(const schema::Settings& settings);

  // A zeroed buffer. Under the policy `wait`, this is where a program waits for the writer.
  Buffer acquire(size_t capacity);
  // Queues a filled buffer. Where it must be dropped, `count_records` says how much is lost.
  void submit(const Buffer& buffer, int64_t (*count_records)(const Buffer&));
  void post(Task task);
  // Tells the user, on stderr and in the trace, once for each message.
  void note(const char* code, std::string message);
  // The records of a stretch are missing. It runs to the end of the trace.
  void lose_from(int64_t start_unix_ns, const char* kind, std::string detail);

  // For the writer. Until there is one, nobody waits and a full queue drops.
  void attach_writer();
  std::optional<Item> take(int64_t patience_ns);
  void recycle(const Buffer& buffer);
  Overflow take_overflow();
  // From now on everything is discarded.
  void close();
  bool is_closed() const { return closed_; }

  // Returns when the writer has stored all that is queued, or after `patience_ns`.
  void wait_until_stored(int64_t patience_ns);

 private:
  void wait_for_room(std::unique_lock<std::mutex>& lock);

  const size_t limit_bytes_;
  const bool drop_on_overflow_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::deque<Item> items_;
  size_t queued_bytes_ = 0;  // counts the buffer that the writer is on
  std::map<size_t, std::vector<uint8_t*>> spares_;
  size_t spare_bytes_ = 0;
  bool writer_keeps_up_ = false;
  std::atomic<bool> closed_ = false;
  Overflow overflow_;
};

}  // namespace gpuinject::inject
