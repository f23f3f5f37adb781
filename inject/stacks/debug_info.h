#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inject/stacks/input_file.h"

struct backtrace_state;

namespace gpuinject::inject {

struct CodePlace {
  std::string function;  // may be mangled
  std::string file;
  int line = 0;
};

// The DWARF of one ELF file. Its memory is never given back.
class DebugInfo {
 public:
  // Needs the file only during this call.
  explicit DebugInfo(const InputFile& file);

  // The functions that were inlined at an address in the file, the innermost first, then the one that holds
  // them.
  std::vector<CodePlace> places(uintptr_t address) const;

 private:
  backtrace_state* state_;
};

}  // namespace gpuinject::inject
