// --by, which chooses what a report's rows stand for.
#pragma once

#include <algorithm>

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

// The first choice is the default.
inline Option by_option(std::string help, std::vector<std::string> choices) {
  return {.name = "--by", .value = "WHAT", .help = std::move(help), .choices = std::move(choices)};
}

// The enumerators of `By` are in the order of the option's choices.
template <class By>
By chosen(const Option& option, const Invocation& invocation) {
  const std::string value = invocation.value(option.name, option.choices[0]);
  return static_cast<By>(std::find(option.choices.begin(), option.choices.end(), value) -
                         option.choices.begin());
}

}  // namespace gpuinject::analyze
