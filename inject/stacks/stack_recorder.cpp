#include "inject/stacks/stack_recorder.h"

#include <pthread.h>

#include <utility>

#include "inject/stacks/calling_thread.h"
#include "inject/stacks/host_sampler.h"
#include "inject/stacks/resolver.h"
#include "inject/support/guest.h"
#include "schema/writer.h"

namespace gpuinject::inject {
namespace {

// A short program gets exact counts.
constexpr int64_t kFirstCallsInFull = 1000;

// The child of a fork has none of our threads, and perhaps a lock that one of them held.
std::atomic<bool> in_forked_child{false};

// A plain pointer stays usable while other libraries' destructors make CUDA calls on an ending thread.
thread_local CallingThread* this_thread = nullptr;

void forget_thread(void* thread) {
  this_thread = nullptr;
  if (!in_forked_child) delete static_cast<CallingThread*>(thread);
}

void resolve_forever(SampleQueue& queue) {
  Resolver resolver;
  while (true) resolver.resolve(queue.take_unresolved());
}

schema::StackId store_frames(const ResolvedFrames& frames, schema::StackWriter& writer) {
  std::vector<schema::FrameId> ids;
  for (const auto& frame : frames) ids.push_back(writer.frame(*frame));
  return writer.stack(ids);
}

void store_fact(ThreadFact& fact, const StackRecorder::Destination& to) {
  const auto thread = [&](pid_t tid) { return to.writer.catalog().thread(to.process, tid); };
  if (auto* state = std::get_if<schema::ThreadState>(&fact.what)) {
    state->thread = thread(fact.tid);
    if (fact.holder_tid != 0) state->holder = thread(fact.holder_tid);
    to.writer.add(*state);
  } else if (auto* wait = std::get_if<schema::CoreWait>(&fact.what)) {
    wait->thread = thread(fact.tid);
    to.writer.add(*wait);
  } else {
    to.suggest_thread_name(fact.tid, std::get<std::string>(fact.what));
  }
}

void store(Sampling& sampling, bool unresolved_too, const StackRecorder::Destination& to) {
  for (ThreadFact& fact : sampling.facts.take()) store_fact(fact, to);
  SampleQueue& queue = sampling.queue;
  schema::StackWriter& stacks = to.writer.stacks();
  for (const Sample& sample : queue.take_samples(unresolved_too)) {
    const schema::ThreadId thread = to.writer.catalog().thread(to.process, sample.tid);
    const schema::StackId stack = store_stack(*sample.stack, stacks);
    if (sample.time_ns == schema::kUnknown) {
      stacks.add(
          schema::CallStack{thread, to.widen_correlation_id(sample.correlation_id), stack, sample.weight});
    } else {
      stacks.add(schema::HostSample{thread, sample.time_ns, stack, sample.weight});
    }
  }
  if (const int64_t dropped = queue.take_dropped_count(); dropped > 0) {
    to.writer.add(
        schema::Loss{to.process, "stack_samples", dropped, "taken faster than they could be stored"});
  }
}

}  // namespace

schema::StackId store_stack(Stack& stack, schema::StackWriter& writer) {
  const bool resolved = stack.resolved;
  if (resolved && !stack.frames.empty()) {
    stack.stored = store_frames(std::exchange(stack.frames, {}), writer);
  } else if (!stack.stored) {
    stack.stored = store_frames(Resolver::bare_frames(stack), writer);
  }
  return *stack.stored;
}

class StackRecorder::Parts {
 public:
  Sampling sampling;
  pthread_key_t thread_key{};

  bool armed() const {
    return !sampling.stopped.load(std::memory_order_relaxed) &&
           !in_forked_child.load(std::memory_order_relaxed);
  }

  CallingThread& thread() {
    if (!this_thread) {
      this_thread = new CallingThread(sampling);
      pthread_setspecific(thread_key, this_thread);
    }
    return *this_thread;
  }
};

StackRecorder::StackRecorder(StackMode mode, bool thread_states, std::function<int64_t()> trace_time_ns)
    : parts_(new Parts) {
  Sampling& sampling = parts_->sampling;
  sampling.calls_to_take_in_full = mode == StackMode::kAll ? INT64_MAX : kFirstCallsInFull;
  sampling.python = find_python();
  sampling.states = thread_states;
  Unwinder::prepare();
  if (pthread_key_create(&parts_->thread_key, forget_thread) != 0) {
    say("the program has used up its thread-specific keys, so no call stacks are taken");
    stop();
    return;
  }
  pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
  // In JAX and others the thread that starts CUDA drives the program, while other threads make the calls.
  parts_->thread();
  start_thread("gpuinject-lines", [&sampling] { resolve_forever(sampling.queue); });
  if (sampling.python || sampling.states) {
    start_thread("gpuinject-host",
                 [&sampling, clock = std::move(trace_time_ns)] { sample_host(sampling, clock); });
  }
}

void StackRecorder::enter() noexcept {
  if (parts_->armed()) guarded([&] { parts_->thread().enter(); });
}

// Not inlined, so that its frame is the same for all that happens below it.
__attribute__((noinline)) void StackRecorder::exit(uint32_t correlation_id, uint32_t call,
                                                   const void* kernel) noexcept {
  if (!parts_->armed() || !this_thread) return;
  // The frame's address is two words below its caller's stack pointer, and above those of our own calls.
  const Unwinder::Start start = {reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
                                 reinterpret_cast<uintptr_t>(kernel) * 31 + call};
  guarded([&] { this_thread->exit(correlation_id, start); });
}

bool StackRecorder::skips_repeat() noexcept {
  return parts_->armed() && this_thread != nullptr && this_thread->skips_repeat();
}

std::shared_ptr<Stack> StackRecorder::keep(const PythonStack& frames) {
  return parts_->armed() ? parts_->sampling.queue.keep(nullptr, frames) : nullptr;
}

__attribute__((noinline)) std::shared_ptr<Stack> StackRecorder::keep_present() {
  if (!parts_->armed()) return nullptr;
  return parts_->thread().keep_present({reinterpret_cast<uintptr_t>(__builtin_frame_address(0))});
}

void StackRecorder::set_paused(bool paused) noexcept {
  parts_->sampling.paused = paused;
  parts_->sampling.paused.notify_all();
}

bool StackRecorder::is_rehearsing() const noexcept {
  return parts_->armed() && parts_->sampling.calls_to_rehearse > 0;
}

void StackRecorder::spare_kept(schema::UnusedRows& unused) { parts_->sampling.queue.spare_kept(unused); }

void StackRecorder::drain(const Destination& destination) { store(parts_->sampling, false, destination); }

void StackRecorder::drain_all(const Destination& destination, int patience_ms) {
  parts_->sampling.queue.wait_until_resolved(std::chrono::milliseconds(patience_ms));
  store(parts_->sampling, true, destination);
}

void StackRecorder::stop() noexcept { parts_->sampling.stopped = true; }

}  // namespace gpuinject::inject
