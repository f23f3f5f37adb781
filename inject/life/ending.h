// How the thread that ends the process meets the tracer's two threads. That thread may be in a signal
// handler, so its side takes no lock and allocates nothing, and it never waits without a limit.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <cstdint>

namespace gpuinject::inject {

class Ending {
 public:
  // The one reason that may be withdrawn. It is known by its address, so it is an array.
  static constexpr char kExec[] = "exec";

  Ending();

  // Returns when the trace is finished, or when the writer has stopped making progress.
  void request(const char* reason, int exit_status = 0);
  // After an exec that failed.
  void withdraw();

  // Null until there is a request.
  const char* reason() const { return reason_; }
  int exit_status() const { return exit_status_; }

  // Tells one request from the next.
  int withdrawals() const { return withdrawals_; }

  // For the flusher: sleeps, unless a request comes.
  void sleep(int64_t duration_ns);

  // For the writer.
  void report_progress() { progress_.fetch_add(1, std::memory_order_relaxed); }
  void report_finished() { finished_ = true; }
  void report_closed() { closed_ = true; }

 private:
  sem_t wake_flusher_{};
  std::atomic<const char*> reason_ = nullptr;
  std::atomic<uint8_t> exit_status_ = 0;
  std::atomic<int> withdrawals_ = 0;
  std::atomic<int64_t> progress_ = 0;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> closed_ = false;
};

}  // namespace gpuinject::inject
