#include "inject/stacks/unwinder.h"

#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <array>

namespace gpuinject::inject {
namespace {

constexpr size_t kMostFrames = 128;
constexpr size_t kMostAlternatives = 32;
constexpr size_t kMostSlots = size_t{64} * 1024;

struct UnwindLibrary {
  decltype(&_Unwind_Backtrace) backtrace = _Unwind_Backtrace;
  decltype(&_Unwind_GetIP) instruction = _Unwind_GetIP;
  decltype(&_Unwind_GetCFA) frame = _Unwind_GetCFA;
} library;

struct Walk {
  Unwinder::Start start;
  size_t count = 0;
  std::array<Unwinder::ReturnSlot, kMostFrames> slots;
};

_Unwind_Reason_Code visit(_Unwind_Context* context, void* data) {
  Walk& walk = *static_cast<Walk*>(data);
  const uintptr_t frame = library.frame(context);
  const uintptr_t address = library.instruction(context);
  if (address == 0) return _URC_END_OF_STACK;
  if (walk.count == 0 && frame <= walk.start.frame) return _URC_NO_REASON;
  walk.slots[walk.count++] = {reinterpret_cast<const uintptr_t*>(frame) - 1, address};
  const bool in_interpreter = walk.start.interpreter && walk.start.interpreter->holds(address);
  return in_interpreter || walk.count == kMostFrames ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// From the inside out: each match proves that the next frame exists, so every read is within the stack.
// This holds on x86-64; where return addresses lie elsewhere nothing matches, and every stack is unwound.
__attribute__((no_sanitize("address", "thread"))) bool in_place(
    const std::vector<Unwinder::ReturnSlot>& slots) {
  for (const Unwinder::ReturnSlot& slot : slots) {
    if (*slot.place != slot.value) return false;
  }
  return !slots.empty();
}

// The frames between the application's call and this code tell the user nothing.
void drop_tracing_frames(NativeStack& stack) {
  NativeFrame own{reinterpret_cast<uintptr_t>(&visit)};
  find_modules({&own, 1});
  stack.erase(stack.begin(), std::find_if(stack.begin(), stack.end(), [&](const NativeFrame& frame) {
                return !frame.module || !(frame.module == own.module || frame.module->is_named("libcupti.") ||
                                          frame.module->is_named("libcuda."));
              }));
}

uint64_t key_of(const Unwinder::Start& start) { return start.frame * 31 + start.call; }

}  // namespace

// A JIT compiler registers its frames with the application's libgcc, which our static copy cannot see.
void Unwinder::prepare() {
  void* shared = dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!shared) return;
  const UnwindLibrary found = {
      reinterpret_cast<decltype(library.backtrace)>(dlsym(shared, "_Unwind_Backtrace")),
      reinterpret_cast<decltype(library.instruction)>(dlsym(shared, "_Unwind_GetIP")),
      reinterpret_cast<decltype(library.frame)>(dlsym(shared, "_Unwind_GetCFA"))};
  if (found.backtrace && found.instruction && found.frame) library = found;
}

std::shared_ptr<const NativeStack> Unwinder::recall(const Start& start) {
  const auto found = known_.find(key_of(start));
  if (found == known_.end()) return nullptr;
  for (const Known& known : found->second) {
    if (known.frame == start.frame && known.interpreter == start.interpreter && in_place(known.slots)) {
      return known.stack;
    }
  }
  return nullptr;
}

std::shared_ptr<const NativeStack> Unwinder::unwind(const Start& start) {
  Walk walk{.start = start};
  library.backtrace(visit, &walk);
  std::vector<ReturnSlot> slots(walk.slots.begin(), walk.slots.begin() + walk.count);

  auto stack = std::make_shared<NativeStack>();
  for (const ReturnSlot& slot : slots) {
    if (!start.interpreter || !start.interpreter->holds(slot.value)) stack->push_back({slot.value - 1});
  }
  find_modules(*stack);
  drop_tracing_frames(*stack);
  if (in_place(slots)) remember(start, {start.frame, start.interpreter, std::move(slots), stack});
  return stack;
}

void Unwinder::remember(const Start& start, Known known) {
  if (slots_ > kMostSlots) {
    known_.clear();
    slots_ = 0;
  }
  std::vector<Known>& alternatives = known_[key_of(start)];
  if (alternatives.size() == kMostAlternatives) {
    slots_ -= alternatives.front().slots.size();
    alternatives.erase(alternatives.begin());
  }
  slots_ += known.slots.size();
  alternatives.push_back(std::move(known));
}

}  // namespace gpuinject::inject
