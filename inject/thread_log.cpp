#include "inject/thread_log.h"

#include <unistd.h>

#include <utility>

namespace gpuinject::inject {

ThreadLog::ThreadLog(RecordQueue& queue, LogFormat format) : queue_(queue), format_(format), tid_(gettid()) {}

void ThreadLog::submit_locked() {
  if (buffer_.data != nullptr) queue_.submit(std::exchange(buffer_, {}), format_.count_records);
}

void ThreadLog::hand_over() {
  const std::lock_guard lock(mutex_);
  submit_locked();
}

void ThreadLog::start_buffer(std::unique_lock<SpinLock>& lock) {
  submit_locked();
  lock.unlock();  // the queue may make this thread wait, but must not make the flusher wait
  Buffer fresh = queue_.acquire(kBufferBytes);
  fresh.source = format_.source;
  put_value(fresh, Header{tid_, buffers_started_++});
  lock.lock();
  buffer_ = fresh;
}

std::shared_ptr<ThreadLog> ThreadLogs::add_thread(LogFormat format) {
  const std::lock_guard lock(mutex_);
  std::erase_if(logs_, [](const std::shared_ptr<ThreadLog>& log) {
    const bool thread_has_ended = log.use_count() == 1;
    if (thread_has_ended) log->hand_over();
    return thread_has_ended;
  });
  return logs_.emplace_back(std::make_shared<ThreadLog>(queue_, format));
}

void ThreadLogs::hand_over() {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<ThreadLog>& log : logs_) log->hand_over();
}

}  // namespace gpuinject::inject
