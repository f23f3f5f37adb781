#pragma once

#include <cstdint>
#include <optional>

#include "inject/stacks/loaded_modules.h"
#include "inject/stacks/python_layout.h"

namespace gpuinject::inject {

// The CPython in this process, found by its symbols. None of the functions needs the GIL.
struct PythonRuntime {
  PythonLayout layout{};
  const Module* module = nullptr;
  uintptr_t code_type = 0;
  uintptr_t string_type = 0;
  uintptr_t bytes_type = 0;
  void* (*this_thread_state)() = nullptr;
  int (*is_finalizing)() = nullptr;
  void* (*main_interpreter)() = nullptr;
  void* (*first_thread_state)(void* interpreter) = nullptr;
  void* (*running_thread_state)() = nullptr;  // until 3.11, that of the GIL's holder
  uintptr_t runtime = 0;                      // _PyRuntime
  size_t runtime_bytes = 0;
};

// Nothing where there is no interpreter, or one whose layout is not known.
std::optional<PythonRuntime> find_python();

}  // namespace gpuinject::inject
