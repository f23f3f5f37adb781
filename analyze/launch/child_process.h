// Runs a program so that, to whoever started us, we behave as that program would.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpuinject::analyze {

using Variables = std::map<std::string, std::string>;

struct ProgramEnd {
  std::string why_not_started;
  int exit_status = 0;  // as a shell gives it: 127 if it was not found, 128 + N after signal N
  int signal = 0;
};

// Adds `variables` to the program's environment, passes signals on to it and waits for it.
ProgramEnd run_program(const std::vector<std::string>& command, const Variables& variables);

// Ends this process by the signal that ended the program. If there was none, returns the status to exit with.
int end_like(const ProgramEnd& end);

}  // namespace gpuinject::analyze
