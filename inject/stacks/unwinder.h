#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "inject/stacks/loaded_modules.h"

namespace gpuinject::inject {

// Takes the native stacks of one thread. It remembers where on the stack each return address lay: if they
// all lie there again the stack is the same, which is far cheaper to check than to unwind.
class Unwinder {
 public:
  struct Start {
    uintptr_t frame = 0;                  // the stack begins with the callers of the frame at this address
    uint64_t call = 0;                    // separates stacks that are likely to differ
    const Module* interpreter = nullptr;  // the stack ends before the first frame in this module
  };

  // Chooses the unwinding library. Call it once, before anything else.
  static void prepare();

  // The present stack if it has been unwound before, else null.
  std::shared_ptr<const NativeStack> recall(const Start& start);
  std::shared_ptr<const NativeStack> unwind(const Start& start);

  struct ReturnSlot {
    const uintptr_t* place;
    uintptr_t value;
  };

 private:
  struct Known {
    uintptr_t frame;
    const Module* interpreter;
    std::vector<ReturnSlot> slots;
    std::shared_ptr<const NativeStack> stack;
  };

  void remember(const Start& start, Known known);

  std::unordered_map<uint64_t, std::vector<Known>> known_;
  size_t slots_ = 0;
};

}  // namespace gpuinject::inject
