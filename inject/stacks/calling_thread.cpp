#include "inject/stacks/calling_thread.h"

#include <algorithm>
#include <array>

namespace gpuinject::inject {
namespace {

constexpr int64_t kLongGapNs = 1'000'000;
constexpr int64_t kRepeatStride = 16;
constexpr auto kRelaxed = std::memory_order_relaxed;

// Newer versions of PyTorch name these threads; in older ones they show by running no Python of their own.
bool runs_backward(const NativeStack& native, const PythonStack& python) {
  const auto in_torch = [](const NativeFrame& frame) {
    return frame.module && frame.module->is_named("libtorch");
  };
  if (python.empty() && std::any_of(native.begin(), native.end(), in_torch)) return true;
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

bool waits_in_backward(const PythonStack& stack) {
  if (stack.empty()) return false;
  const PythonFrame frame = stack.frames().front();
  return frame.file.find("torch/autograd/") != std::string_view::npos &&
         (frame.function.ends_with("backward") || frame.function == "grad");
}

}  // namespace

CallingThread::CallingThread(Sampling& sampling)
    : sampling_(sampling),
      self_(sampling.threads.add_this_thread()),
      sampler_(steady_ns() + self_->tid),
      is_main_(self_->tid == getpid()) {
  if (!sampling.python) return;
  python_.emplace(*sampling.python);
  publish_python_state();
}

void CallingThread::publish_python_state() {
  const PythonRuntime& python = *sampling_.python;
  void* state = python.is_finalizing() ? nullptr : python.this_thread_state();
  self_->python_state.store(reinterpret_cast<uintptr_t>(state), kRelaxed);
}

bool CallingThread::skips_repeat() {
  if (depth_ != 1 || sampling_.calls_to_take_in_full.load(kRelaxed) > 0) return false;
  if (sampler_.draws(kRepeatStride)) {
    stands_for_ = kRepeatStride;
    return false;
  }
  depth_ = 0;
  self_->in_cuda.store(false, kRelaxed);
  return true;
}

void CallingThread::enter() {
  if (depth_++ == 0) self_->in_cuda.store(true, kRelaxed);
}

void CallingThread::exit(uint32_t correlation_id, Unwinder::Start start) {
  if (depth_ == 0 || --depth_ > 0) return;
  const int64_t now_ns = steady_ns();
  if (sampling_.paused.load(kRelaxed)) {
    earlier_ = {};
    if (sampling_.calls_to_rehearse > 0) {
      --sampling_.calls_to_rehearse;
      if (python_) publish_python_state();
      read_stack(start);
    }
  } else if (python_) {
    sample_python(correlation_id, start, now_ns);
  } else {
    sample_native(correlation_id, start, now_ns);
  }
  stands_for_ = 1;
  self_->left_cuda_ns.store(now_ns, kRelaxed);
  self_->in_cuda.store(false, kRelaxed);
}

int64_t CallingThread::weigh(uint64_t site, int64_t elapsed_ns) {
  const int64_t weight = sampler_.weigh(site, elapsed_ns);
  std::atomic<int64_t>& in_full = sampling_.calls_to_take_in_full;
  return in_full.load(kRelaxed) > 0 && in_full.fetch_sub(1, kRelaxed) > 0 ? 1 : weight;
}

// Recalling a stack is cheap enough for every call, which gives the call before a gap once the gap is known.
// A long call counts as a gap too: telling them apart would take a second look at the clock.
void CallingThread::sample_native(uint32_t correlation_id, const Unwinder::Start& start, int64_t now_ns) {
  const int64_t left_ns = self_->left_cuda_ns.load(kRelaxed);
  const bool after_gap = now_ns - left_ns >= kLongGapNs;
  if (after_gap && earlier_.unsampled_stack) {
    sampling_.queue.add({.tid = self_->tid, .correlation_id = earlier_.correlation_id},
                        earlier_.unsampled_stack, {});
  }

  std::shared_ptr<const NativeStack> stack = unwinder_.recall(start);
  if (!stack && sampler_.has_allowance()) {
    stack = unwinder_.unwind(start);
    sampler_.spend(steady_ns() - now_ns);
  }
  const int64_t drawn = weigh(reinterpret_cast<uintptr_t>(stack.get()), now_ns - left_ns);
  const int64_t weight = after_gap ? 1 : drawn;
  if (weight > 0) {
    if (!stack) stack = unwinder_.unwind(start);
    sampling_.queue.add({.tid = self_->tid, .correlation_id = correlation_id, .weight = weight * stands_for_},
                        stack, {});
    sampler_.sampled(steady_ns() - now_ns);
    stack.reset();
  }
  earlier_ = {correlation_id, std::move(stack)};
}

// A thread's frames rest while it is in a call. But the main thread frees those of the others when it ends
// the interpreter, and an odd build may have another layout, so direct reads need both to be ruled out.
Access CallingThread::access() const {
  return is_main_ && has_read_python_ ? Access::kDirect : Access::kChecked;
}

std::shared_ptr<const NativeStack> CallingThread::read_stack(Unwinder::Start start) {
  if (python_) python_->read(self_->python(), access(), python_stack_);
  if (!python_stack_.empty()) {
    has_read_python_ = true;
    start.interpreter = sampling_.python->module;
  }
  std::shared_ptr<const NativeStack> stack = unwinder_.recall(start);
  if (!stack) stack = unwinder_.unwind(start);
  if (python_ && !is_main_ && runs_backward(*stack, python_stack_)) add_caller_of_backward();
  return stack;
}

void CallingThread::sample_python(uint32_t correlation_id, Unwinder::Start start, int64_t now_ns) {
  publish_python_state();
  const uint64_t position = access() == Access::kDirect ? python_->position(self_->python()) : 0;
  const uint64_t site = (position * 31 + start.frame) * 31 + start.call;
  const int64_t weight = weigh(site, now_ns - self_->left_cuda_ns.load(kRelaxed));
  if (weight == 0) return;

  const std::shared_ptr<const NativeStack> stack = read_stack(start);
  sampling_.queue.add({.tid = self_->tid, .correlation_id = correlation_id, .weight = weight * stands_for_},
                      stack, python_stack_);
  sampler_.sampled(steady_ns() - now_ns);
}

std::shared_ptr<Stack> CallingThread::keep_present(Unwinder::Start start) {
  if (python_) publish_python_state();
  const std::shared_ptr<const NativeStack> stack = read_stack(start);
  return sampling_.queue.keep(stack, python_stack_);
}

// With several threads in backward() from different places, nothing tells whose work this is.
void CallingThread::add_caller_of_backward() {
  PythonStack caller;
  PythonStack candidate;
  for (const auto& thread : sampling_.threads.list()) {
    if (thread == self_ || thread->ended) continue;
    python_->read(thread->python(), Access::kChecked, candidate, 1);
    if (!waits_in_backward(candidate)) continue;
    python_->read(thread->python(), Access::kChecked, candidate);
    if (!waits_in_backward(candidate)) continue;
    if (!caller.empty() && caller.bytes() != candidate.bytes()) return;
    caller = candidate;
  }
  python_stack_.add(caller);
}

}  // namespace gpuinject::inject
