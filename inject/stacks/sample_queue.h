// Carries samples from the threads that take them, past the one that resolves their frames, to the writer's.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "inject/stacks/loaded_modules.h"
#include "inject/stacks/python_stack.h"
#include "schema/stack_writer.h"

namespace gpuinject::inject {

using ResolvedFrames = std::vector<std::shared_ptr<const schema::Frame>>;

struct Stack {
  std::shared_ptr<const NativeStack> native;  // never null
  PythonStack python;

  ResolvedFrames frames;  // the resolver's until it sets `resolved`, then the writer's
  std::atomic<bool> resolved{false};
  std::optional<schema::StackId> stored;  // the writer's
};

struct Sample {
  int32_t tid = 0;
  uint32_t correlation_id = 0;
  int64_t time_ns = schema::kUnknown;  // known for a host sample, whose weight is a time
  int64_t weight = 0;
  std::shared_ptr<Stack> stack;
};

// Keeps each stack once. When it is full it drops samples and counts them.
class SampleQueue {
 public:
  void add(Sample sample, const std::shared_ptr<const NativeStack>& native, const PythonStack& python);
  // Null for an empty stack, and where there is no room.
  std::shared_ptr<Stack> keep(const std::shared_ptr<const NativeStack>& native, const PythonStack& python);

  // For the resolver: waits for new stacks. Asking again says that the earlier ones are resolved.
  std::vector<std::shared_ptr<Stack>> take_unresolved();

  // For the writer.
  void wait_until_resolved(std::chrono::milliseconds patience);
  std::vector<Sample> take_samples(bool unresolved_too);
  // Forgets the stacks that nobody has, and takes the rows of the others out of `unused`.
  void spare_kept(schema::UnusedRows& unused);
  int64_t take_dropped_count() { return dropped_.exchange(0); }

 private:
  struct Key {
    const NativeStack* native;
    std::string_view python;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const {
      return std::hash<std::string_view>{}(key.python) ^ reinterpret_cast<size_t>(key.native);
    }
  };

  std::shared_ptr<Stack> intern(const std::shared_ptr<const NativeStack>& native, const PythonStack& python);
  void forget_unused_stacks();

  const std::shared_ptr<const NativeStack> no_native_frames_ = std::make_shared<NativeStack>();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<Key, std::shared_ptr<Stack>, KeyHash> stacks_;
  size_t stack_bytes_ = 0;
  std::vector<std::shared_ptr<Stack>> unresolved_;
  bool resolving_ = false;
  bool writer_waits_ = false;
  std::vector<Sample> samples_;
  std::atomic<int64_t> dropped_{0};
};

}  // namespace gpuinject::inject
