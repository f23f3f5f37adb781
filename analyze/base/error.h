#pragma once

#include <stdexcept>

namespace gpuinject::analyze {

// Wrong usage or unreadable input: exit status 2. The message names the cause and the remedy.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuinject::analyze
