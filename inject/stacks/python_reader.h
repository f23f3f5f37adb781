#pragma once

#include <pthread.h>

#include <cstdint>
#include <string>
#include <vector>

#include "inject/stacks/memory_reader.h"
#include "inject/stacks/python_runtime.h"
#include "inject/stacks/python_stack.h"

namespace gpuinject::inject {

struct PythonThread {
  uintptr_t state = 0;  // its PyThreadState
  pthread_t owner{};
};

// Reads a thread's Python frames without the GIL. With checked access the thread may be running, or gone:
// the type of every object is checked, and a stack that does not hold together is refused.
class PythonReader {
 public:
  static constexpr int kMostFrames = 128;

  explicit PythonReader(const PythonRuntime& python) : python_(python), layout_(python.layout) {}

  // Leaves `stack` empty where the thread has no frames or they could not be read.
  void read(const PythonThread& thread, Access access, PythonStack& stack, int most_frames = kMostFrames);

  // A hash of where the calling thread's innermost few frames stand. Reads directly.
  uint64_t position(const PythonThread& thread) const;
  // The same for all its frames. Also lists, the innermost first, the first argument of each function that
  // `wants_argument` chooses by its name; those must have one.
  uint64_t whole_position(const PythonThread& thread, bool (*wants_argument)(std::string_view function),
                          std::vector<uintptr_t>& arguments) const;

  // These make checked reads, and give 0 or no text where there is no such thing.
  uintptr_t first_argument_of_outermost(const PythonThread& thread, std::string_view function);
  std::string text(uintptr_t string) const;

 private:
  struct RawFrame {
    uintptr_t caller = 0;
    uintptr_t code = 0;  // 0 for a frame of the interpreter's own
    int64_t instruction = 0;
  };

  uintptr_t innermost_frame(const PythonThread& thread, Access access) const;
  bool read_frame(uintptr_t address, Access access, RawFrame& frame) const;
  bool add_frame(const RawFrame& frame, Access access, PythonStack& stack);

  const PythonRuntime& python_;
  const PythonLayout& layout_;
  std::string file_, function_, lines_;  // reused, to spare allocations
};

}  // namespace gpuinject::inject
