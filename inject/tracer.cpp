#include "inject/tracer.h"

#include <pthread.h>

#include <atomic>
#include <memory>

#include "inject/session.h"
#include "inject/support/clock.h"

namespace gpuinject::inject {
namespace {

std::atomic<Tracer*> instance{nullptr};
std::atomic<bool> disarmed{false};
std::atomic<bool> watches_forks{false};

// The child has none of our threads, and any of our locks may be held, so it abandons what it inherits. It
// cannot use CUDA that its parent has started.
void after_fork_in_child() {
  instance = nullptr;
  if (Session::abandon_after_fork()) disarmed = true;
}

}  // namespace

Tracer::Tracer()
    : origin_unix_ns(unix_ns()),
      settings(schema::settings_from_environment(setting_problems)),
      queue(settings),
      capture(settings),
      thread_logs(queue) {}

Tracer* Tracer::get() {
  Tracer* existing = instance.load(std::memory_order_acquire);
  if (existing != nullptr || disarmed) return existing;
  if (!watches_forks.exchange(true)) pthread_atfork(nullptr, nullptr, after_fork_in_child);
  auto made = std::make_unique<Tracer>();
  return instance.compare_exchange_strong(existing, made.get()) ? made.release() : existing;
}

}  // namespace gpuinject::inject
