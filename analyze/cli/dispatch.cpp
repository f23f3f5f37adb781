// Finds the trace and the command in a command line, and turns errors into messages and an exit status.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <new>

#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/suggest.h"
#include "analyze/cli/command.h"
#include "analyze/cli/help.h"
#include "analyze/cli/parse.h"
#include "analyze/launch/library_path.h"

namespace gpuinject::analyze {
namespace {

using Words = std::vector<std::string>;

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_help_flag(const std::string& word) { return word == "--help" || word == "-h"; }

// A traced program's own --help is not ours.
bool asks_for_help(const Command& command, const Words& words) {
  if (command.parsing != Parsing::kNormal) return !words.empty() && is_help_flag(words[0]);
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), is_help_flag);
}

std::string suggest_command(const std::string& typed) {
  Words names;
  for (const Command& command : all_commands()) names.push_back(command.name);
  return did_you_mean(typed, names);
}

UserError unknown_command(const std::string& typed) {
  return UserError{
      fmt::format("there is no command '{}'.{}\nSee 'gpuanalyze --help'.", typed, suggest_command(typed))};
}

int print_help(const Report& help) {
  print_report(help, {});
  return kExitDone;
}

// The command line that was meant by `gpuanalyze COMMAND WORDS...`.
std::string with_trace_first(const Command& command, const Words& words) {
  Words rest = words;
  const size_t position = first_argument(options_of(command), rest);
  std::string trace = "TRACE";
  if (position < rest.size()) {
    trace = rest[position];
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(position));
  }
  rest.insert(rest.begin(), {"gpuanalyze", trace, command.name});
  return joined(rest);
}

void reject_late_command(const Command& summary, const Words& words) {
  Words rest(words.begin() + 1, words.end());
  const size_t position = first_argument(options_of(summary), rest);
  if (position == rest.size() || find_command(rest[position]) == nullptr) return;
  std::rotate(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(position),
              rest.begin() + static_cast<ptrdiff_t>(position) + 1);
  throw UserError(
      fmt::format("the command comes before its options: gpuanalyze {} {}", words[0], joined(rest)));
}

int run(const Command& command, const std::string& trace, const Words& words) {
  if (asks_for_help(command, words)) return print_help(command_help(command));
  if (trace.empty() && command.trace == TraceUse::kRequired) {
    throw UserError("the trace comes first: " + with_trace_first(command, words));
  }
  if (!trace.empty() && command.trace == TraceUse::kNone) {
    throw UserError(fmt::format("{} takes no trace: {}", command.name, usage_line(command)));
  }
  Invocation invocation = parse_invocation(command, words);
  invocation.trace = trace;
  return command.run(invocation);
}

int run_on_trace(const Words& words) {
  const bool names_command = words.size() > 1 && !words[1].starts_with('-');
  const Command* command = find_command(names_command ? words[1] : "summary");
  const bool looks_like_file = words[0].find_first_of("./") != std::string::npos || exists(words[0]);
  if (!looks_like_file && (!names_command || command == nullptr) && !suggest_command(words[0]).empty()) {
    throw unknown_command(words[0]);
  }
  if (command == nullptr && names_command && exists(words[1])) {
    throw UserError(
        fmt::format("'{}' is a second trace. Name one file of a run, or a folder; to compare two, use: "
                    "gpuanalyze {} diff {}",
                    words[1], words[0], words[1]));
  }
  if (command == nullptr) throw unknown_command(names_command ? words[1] : "summary");
  if (!names_command) reject_late_command(*command, words);
  return run(*command, words[0], {words.begin() + (names_command ? 2 : 1), words.end()});
}

int dispatch(const Words& words) {
  if (words.empty()) {
    print_report(general_help(), {}, stderr);
    return kExitUsage;
  }
  const std::string& first = words[0];
  if (is_help_flag(first) || first == "help") {
    const Command* command = words.size() > 1 ? find_command(words[1]) : nullptr;
    if (command == nullptr && words.size() > 1) throw unknown_command(words[1]);
    return print_help(command != nullptr ? command_help(*command) : general_help());
  }
  if (first == "--version") {
    write_text(stdout, "gpuanalyze " GPUINJECT_VERSION "\n");
    return kExitDone;
  }
  if (first == "--library-path") {
    write_text(stdout, tracer_library_path() + "\n");
    return kExitDone;
  }
  if (first.starts_with('-')) {
    throw UserError(fmt::format(
        "'{}' cannot come first: gpuanalyze TRACE [COMMAND] [options]\nSee 'gpuanalyze --help'.", first));
  }
  // A folder of traces may well be called "run" or "report".
  const Command* second = words.size() > 1 ? find_command(words[1]) : nullptr;
  const bool is_trace = exists(first) && second != nullptr && second->trace != TraceUse::kNone;
  if (const Command* command = find_command(first); command != nullptr && !is_trace) {
    return run(*command, "", {words.begin() + 1, words.end()});
  }
  return run_on_trace(words);
}

}  // namespace

int run_command_line(const Words& words) {
  try {
    const int status = dispatch(words);
    if (std::fflush(stdout) != 0) throw UserError("cannot write the output: is the disk full?");
    return status;
  } catch (const std::bad_alloc&) {
    print_message("out of memory; close other programs, or analyse one process with --pid");
  } catch (const std::exception& error) {
    print_message(error.what());
  }
  return kExitUsage;
}

}  // namespace gpuinject::analyze
