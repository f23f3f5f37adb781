// Reads, without the GIL, what the interpreter knows of its threads. Every read is checked.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "inject/stacks/python_reader.h"

namespace gpuinject::inject {

class PythonThreads {
 public:
  explicit PythonThreads(const PythonRuntime& python);

  // The GIL's mutex and condition lie inside the interpreter's static state, and no other lock's futex does.
  bool is_gil(uintptr_t futex) const { return futex - python_.runtime < python_.runtime_bytes; }
  // Its state is 0 if nobody holds it.
  PythonThread gil_holder() const;
  bool is_collecting();
  // 0 where it cannot be read.
  pid_t tid_of(const PythonThread& thread) const;
  // What threading.current_thread().name is there. Empty for a thread that `threading` did not start.
  std::string name_of(const PythonThread& thread, PythonReader& reader) const;

 private:
  uintptr_t find_collecting_flag() const;
  uintptr_t attribute(uintptr_t object, std::string_view name, PythonReader& reader) const;

  const PythonRuntime& python_;
  uintptr_t collecting_ = 0;
  size_t tid_in_pthread_ = 0;
};

}  // namespace gpuinject::inject
