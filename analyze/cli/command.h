// A command is one file, analyze/cli/commands/NAME.cpp, which defines `Command NAME_command()`. The build
// lists it; help, completions and the man page come from what it declares.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analyze/cli/print.h"
#include "analyze/model/filter.h"

namespace gpuinject::analyze {

inline constexpr int kExitDone = 0;
inline constexpr int kExitCheckFailed = 1;
inline constexpr int kExitUsage = 2;

struct Option {
  std::string name;   // "--output"
  std::string value;  // "FILE"; empty for a flag
  std::string help;
  std::string short_name;  // "-o"
  std::vector<std::string> choices;
  bool required = false;
  std::vector<std::string> suggestions;  // what completions offer, where the command checks the value itself

  const std::vector<std::string>& completions() const { return choices.empty() ? suggestions : choices; }
};

// What the user typed, checked against the command's declaration.
struct Invocation {
  std::string trace;
  std::vector<std::string> arguments;
  std::map<std::string, std::vector<std::string>> options;  // by long name
  Filter filter;
  OutputOptions output;

  bool has(const std::string& option) const { return options.contains(option); }
  // An option may be given several times: this is the last value, and `values` all of them.
  std::string value(const std::string& option, const std::string& otherwise = "") const;
  std::vector<std::string> values(const std::string& option) const;
};

enum class TraceUse : uint8_t { kRequired, kOptional, kNone };

// The headings of the help, in order.
enum class Group : uint8_t { kAnswers, kTables, kFiles, kTracing, kHelp };

enum class Parsing : uint8_t {
  kNormal,
  kCommandLine,  // the first word that is no option, or what follows "--", starts a program's command line
  kRaw,          // all words are arguments
};

struct Command {
  std::string name;
  Group group{};
  std::string summary;      // one line, without a full stop
  std::string description;  // the rest of its help
  std::vector<std::string> examples;
  TraceUse trace = TraceUse::kRequired;
  // Their names, for the usage line. One in brackets is optional.
  std::vector<std::string> arguments;
  std::vector<std::string> argument_choices;  // what the first of them may be; empty for anything
  std::vector<Option> options;
  bool takes_format = true;   // --format, --top, --table
  bool takes_filters = true;  // --range, --start, --end, --pid, --rank, --device, --kernel
  Parsing parsing = Parsing::kNormal;
  // Returns the exit status, or throws a UserError.
  std::function<int(const Invocation&)> run;
};

const std::vector<Command>& all_commands();
const Command* find_command(std::string_view name);

// The command's own options, then those for the format and the filters that it takes.
std::vector<Option> options_of(const Command& command);

// Does what `gpuanalyze WORDS...` does, and returns the exit status. Errors are printed, not thrown.
int run_command_line(const std::vector<std::string>& words);

}  // namespace gpuinject::analyze
