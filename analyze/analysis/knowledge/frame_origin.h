// Whose code a frame is, told from its file, its module and its function.
#pragma once

#include <cstdint>

#include "schema/stack_writer.h"

namespace gpuinject::analyze {

// A later one makes a better place to show.
enum class FrameOrigin : uint8_t {
  kPlatform,      // CUDA, a framework, the standard library or generated code: never shown as a place
  kPackage,       // another installed package, which is the program itself when nothing else calls it
  kUserFunction,  // the user's program, without debug information
  kUserLine,
};

FrameOrigin origin_of(const schema::Frame& frame);

}  // namespace gpuinject::analyze
