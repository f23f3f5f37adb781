#pragma once

#include <string>
#include <vector>

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

// `words` are those after the command's name. Throws a UserError that says what is wrong.
Invocation parse_invocation(const Command& command, const std::vector<std::string>& words);

}  // namespace gpuinject::analyze
