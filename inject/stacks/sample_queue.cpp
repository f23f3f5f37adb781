#include "inject/stacks/sample_queue.h"

#include <algorithm>
#include <utility>

namespace gpuinject::inject {
namespace {

constexpr size_t kMostSamples = size_t{1} << 20;
constexpr size_t kMostStackBytes = size_t{32} << 20;
// Each batch costs a pass over symbol tables, so the resolver lets stacks gather.
constexpr std::chrono::milliseconds kGatheringTime{50};

size_t bytes_of(const Stack& stack) {
  return sizeof(Stack) + stack.python.bytes().size() + stack.native->size() * sizeof(NativeFrame);
}

}  // namespace

void SampleQueue::add(Sample sample, const std::shared_ptr<const NativeStack>& native,
                      const PythonStack& python) {
  if (python.empty() && (!native || native->empty())) return;
  const std::lock_guard lock(mutex_);
  if (samples_.size() < kMostSamples) sample.stack = intern(native ? native : no_native_frames_, python);
  if (sample.stack) {
    samples_.push_back(std::move(sample));
  } else {
    ++dropped_;
  }
}

std::shared_ptr<Stack> SampleQueue::keep(const std::shared_ptr<const NativeStack>& native,
                                         const PythonStack& python) {
  if (python.empty() && (!native || native->empty())) return nullptr;
  const std::lock_guard lock(mutex_);
  return intern(native ? native : no_native_frames_, python);
}

std::shared_ptr<Stack> SampleQueue::intern(const std::shared_ptr<const NativeStack>& native,
                                           const PythonStack& python) {
  if (const auto found = stacks_.find({native.get(), python.bytes()}); found != stacks_.end())
    return found->second;
  if (stack_bytes_ > kMostStackBytes) return nullptr;
  auto stack = std::make_shared<Stack>();
  stack->native = native;
  stack->python = python;
  stacks_.emplace(Key{native.get(), stack->python.bytes()}, stack);
  stack_bytes_ += bytes_of(*stack);
  unresolved_.push_back(stack);
  if (unresolved_.size() == 1) changed_.notify_all();
  return stack;
}

std::vector<std::shared_ptr<Stack>> SampleQueue::take_unresolved() {
  std::unique_lock lock(mutex_);
  resolving_ = false;
  changed_.notify_all();
  changed_.wait(lock, [&] { return !unresolved_.empty(); });
  changed_.wait_for(lock, kGatheringTime, [&] { return writer_waits_; });
  resolving_ = true;
  return std::exchange(unresolved_, {});
}

void SampleQueue::wait_until_resolved(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  writer_waits_ = true;
  changed_.notify_all();
  const std::shared_ptr<Stack> last = unresolved_.empty() ? nullptr : unresolved_.back();
  changed_.wait_for(lock, patience, [&] { return last ? last->resolved.load() : !resolving_; });
  writer_waits_ = false;
}

std::vector<Sample> SampleQueue::take_samples(bool unresolved_too) {
  std::unique_lock lock(mutex_);
  if (stack_bytes_ > kMostStackBytes / 2) forget_unused_stacks();
  std::vector<Sample> samples = std::exchange(samples_, {});
  if (unresolved_too) return samples;
  lock.unlock();

  const auto waiting = std::stable_partition(
      samples.begin(), samples.end(), [](const Sample& sample) { return sample.stack->resolved.load(); });
  lock.lock();
  samples_.insert(samples_.end(), std::make_move_iterator(waiting), std::make_move_iterator(samples.end()));
  samples.erase(waiting, samples.end());
  return samples;
}

void SampleQueue::spare_kept(schema::UnusedRows& unused) {
  // Each thread has stacks of its own, so they pile up where threads come and go.
  if (unused.table != "raw_stack" && unused.table != "raw_thread") return;
  const std::lock_guard lock(mutex_);
  forget_unused_stacks();
  if (unused.table != "raw_stack") return;
  for (const auto& entry : stacks_) {
    if (const auto row = entry.second->stored) unused.ids.erase(static_cast<int64_t>(*row));
  }
}

void SampleQueue::forget_unused_stacks() {
  std::erase_if(stacks_, [&](const auto& entry) {
    if (entry.second.use_count() > 1) return false;
    stack_bytes_ -= bytes_of(*entry.second);
    return true;
  });
}

}  // namespace gpuinject::inject
