#pragma once

#include <string>

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

Report general_help();
Report command_help(const Command& command);

// "gpuanalyze TRACE sql QUERY [options]"
std::string usage_line(const Command& command);
// "-o, --output FILE"
std::string option_synopsis(const Option& option);
std::string group_title(Group group);

}  // namespace gpuinject::analyze
