#pragma once

#include <string>

namespace gpuinject::analyze {

// Scripts that complete commands, options and their values.
std::string bash_completions();
std::string zsh_completions();
std::string fish_completions();

}  // namespace gpuinject::analyze
