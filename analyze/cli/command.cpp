#include "analyze/cli/command.h"

#include <algorithm>

namespace gpuinject::analyze {

#define GPUINJECT_COMMAND(name) Command name##_command();
#include "command_list.inc"
#undef GPUINJECT_COMMAND

std::string Invocation::value(const std::string& option, const std::string& otherwise) const {
  const std::vector<std::string> given = values(option);
  return given.empty() ? otherwise : given.back();
}

std::vector<std::string> Invocation::values(const std::string& option) const {
  const auto found = options.find(option);
  return found == options.end() ? std::vector<std::string>{} : found->second;
}

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> list = {
#define GPUINJECT_COMMAND(name) name##_command(),
#include "command_list.inc"
#undef GPUINJECT_COMMAND
    };
    std::stable_sort(list.begin(), list.end(), [](const Command& left, const Command& right) {
      return std::pair(left.group, left.name != "summary") < std::pair(right.group, right.name != "summary");
    });
    return list;
  }();
  return commands;
}

const Command* find_command(std::string_view name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  if (command.takes_format) {
    options.insert(options.end(),
                   {{.name = "--format",
                     .value = "FORMAT",
                     .help = "How to print the result",
                     .choices = {"text", "csv", "json"}},
                    {"--top", "N", "Print the first N rows; 0 prints all, as CSV and JSON do by default"},
                    {"--table", "KEY", "Print one table of the report, named by its key in the JSON"}});
  }
  if (command.takes_filters) {
    options.insert(
        options.end(),
        {{"--range", "NAME",
          "Only this NVTX range and the GPU work launched in it; * is any text, NAME/3 its third occurrence"},
         {"--start", "TIME", "Only from this time on the trace's clock, such as 1.5s or 200ms"},
         {"--end", "TIME", "Only until this time"},
         {"--pid", "PID", "Only this process"},
         {"--rank", "N", "Only this rank of a job"},
         {"--device", "N", "Only this GPU"},
         {"--kernel", "REGEX", "Only kernels whose full or short name matches"}});
  }
  return options;
}

}  // namespace gpuinject::analyze
