#pragma once

#include <stdexcept>

namespace gpuinject::analyze {

// Why one file cannot be read, and the remedy. The message follows the file's name: "is empty. Trace again."
class BadFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuinject::analyze
