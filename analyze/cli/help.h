#pragma once

#include <string>

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

inline constexpr const char* kWhatATraceIs =
    "TRACE is a trace from gpuinject, Nsight Systems, torch.profiler or nvprof, plain or "
    "gzipped, or a folder of them.";
inline constexpr const char* kExitStatuses =
    "0 done, 1 a check failed, 2 wrong usage or an unreadable trace.";

Report general_help();
Report command_help(const Command& command);

// "gpuanalyze TRACE sql QUERY [options]"
std::string usage_line(const Command& command);
// "-o, --output FILE"
std::string option_synopsis(const Option& option);
std::string option_meaning(const Option& option);
std::string group_title(Group group);
// Its summary and its description.
std::string command_prose(const Command& command);
// The ways to call the program, each with its meaning.
std::vector<std::pair<std::string, std::string>> usage_forms();

}  // namespace gpuinject::analyze
