#pragma once

#include <string>
#include <vector>

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

// The index of the first word that is neither an option nor an option's value, or the number of words.
size_t first_argument(const std::vector<Option>& options, const std::vector<std::string>& words);

// `words` are those after the command's name. Throws a UserError that says what is wrong.
Invocation parse_invocation(const Command& command, const std::vector<std::string>& words);

}  // namespace gpuinject::analyze
