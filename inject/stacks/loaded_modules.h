// The programs and libraries that addresses lie in.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gpuinject::inject {

// Never freed, so that frames can point to it after it is unloaded.
struct Module {
  std::string path;
  std::string build_id;
  uintptr_t bias = 0;  // an address in memory less the same address in the file
  uintptr_t start = 0;
  uintptr_t end = 0;
  bool is_program = false;

  bool holds(uintptr_t address) const { return address >= start && address < end; }
  bool is_named(std::string_view beginning) const {
    return std::string_view(path).substr(path.rfind('/') + 1).starts_with(beginning);
  }
};

struct NativeFrame {
  uintptr_t address = 0;           // within the call instruction
  const Module* module = nullptr;  // null for generated code
};

// The innermost frame first.
using NativeStack = std::vector<NativeFrame>;

// Fills in each frame's module. Call it while the frames are on a stack, so that none can have been unloaded.
void find_modules(std::span<NativeFrame> frames);

// The build id in a segment of ELF notes, in hexadecimal, or nothing.
std::string build_id_in_notes(std::string_view notes, size_t alignment);

}  // namespace gpuinject::inject
