#pragma once

#include <cstdint>
#include <optional>

#include "inject/stacks/loaded_modules.h"
#include "inject/stacks/python_layout.h"

namespace gpuinject::inject {

// The CPython in this process, found by its symbols. Neither of the functions needs the GIL.
struct PythonRuntime {
  PythonLayout layout{};
  const Module* module = nullptr;
  uintptr_t code_type = 0;
  uintptr_t string_type = 0;
  uintptr_t bytes_type = 0;
  void* (*this_thread_state)() = nullptr;
  int (*is_finalizing)() = nullptr;
};

// Nothing where there is no interpreter, or one whose layout is not known.
std::optional<PythonRuntime> find_python();

}  // namespace gpuinject::inject
