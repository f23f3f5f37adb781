// Where each version of CPython keeps what a stack needs, in its usual 64-bit build. The numbers are offsets
// in bytes; tests/stacks/python_offsets.c prints them from an interpreter's headers.
#pragma once

#include <cstddef>

namespace gpuinject::inject {

struct PythonLayout {
  int minor;
  // PyThreadState. Versions 3.11 and 3.12 point to a _PyCFrame, which points to the frame.
  size_t thread_id, thread_frame;
  int cframe_frame;
  // The frame. In 3.10 the instruction is an index and there is no owner; later it is a pointer.
  size_t frame_caller, frame_code, frame_instruction, frame_owner;
  // PyCodeObject
  size_t code_file, code_name, code_lines, code_first_line, code_instructions;
  // Where the characters of a string begin.
  size_t ascii_characters, other_characters;
  // A thread's status bits, from 3.12; a frame's first local; the keys that the instances of a class share.
  size_t thread_status, frame_locals, type_keys;
  // From 3.13: where _PyRuntime publishes the offsets of the collector's state, and of its flag within that.
  size_t published_gc, published_collecting;
};

inline constexpr PythonLayout kPythonLayouts[] = {
    {10, 176, 24, -1, 24, 32, 96, 0, 104, 112, 120, 40, 0, 48, 72, 0, 352, 872, 0, 0},
    {11, 152, 56, 8, 48, 32, 56, 69, 112, 120, 136, 72, 184, 48, 72, 0, 72, 872, 0, 0},
    {12, 136, 56, 0, 8, 0, 56, 70, 112, 120, 136, 68, 192, 40, 56, 24, 72, 880, 0, 0},
    {13, 152, 72, -1, 8, 0, 56, 70, 112, 120, 136, 68, 200, 40, 56, 32, 72, 880, 80, 576},
    {14, 152, 72, -1, 8, 0, 56, 74, 112, 120, 136, 68, 208, 40, 56, 32, 80, 880, 88, 656},
    {15, 176, 72, -1, 8, 0, 56, 74, 112, 120, 136, 68, 208, 40, 56, 32, 80, 888, 88, 760},
};

}  // namespace gpuinject::inject
