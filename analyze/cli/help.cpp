#include "analyze/cli/help.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"

namespace gpuinject::analyze {
namespace {

void add_heading(Report& help, std::string title) {
  help.say("");
  help.say(std::move(title), Style::kStrong);
}

void add_entry(Report& help, const std::string& term, const std::string& meaning, size_t term_width) {
  if (term.size() > term_width) help.add(Line{.text = term, .lead = "  "});
  help.add(Line{.text = meaning,
                .lead = fmt::format("  {:{}}  ", term.size() > term_width ? "" : term, term_width)});
}

// A long list of choices would fit no line.
bool spells_choices(const Option& option) {
  constexpr size_t kLongestList = 26;
  return !option.choices.empty() && joined(option.choices).size() <= kLongestList;
}

}  // namespace

std::string group_title(Group group) {
  constexpr const char* kTitles[] = {"Answers", "Tables", "Queries, files and comparisons", "Tracing",
                                     "Help"};
  return kTitles[static_cast<size_t>(group)];
}

std::string usage_line(const Command& command) {
  constexpr const char* kTrace[] = {"TRACE ", "[TRACE] ", ""};
  std::string line = fmt::format("gpuanalyze {}{}", kTrace[static_cast<size_t>(command.trace)], command.name);
  const bool options_first = command.parsing != Parsing::kNormal;
  if (options_first) line += command.parsing == Parsing::kCommandLine ? " [options] [--]" : " [options]";
  for (const std::string& argument : command.arguments) line += " " + argument;
  for (const Option& option : command.options) {
    if (option.required) line += fmt::format(" {} {}", option.name, option.value);
  }
  return options_first || options_of(command).empty() ? line : line + " [options]";
}

std::string option_synopsis(const Option& option) {
  std::string synopsis = option.short_name.empty() ? option.name : option.short_name + ", " + option.name;
  if (option.value.empty()) return synopsis;
  return synopsis + " " + (spells_choices(option) ? joined(option.choices, "|") : option.value);
}

std::string option_meaning(const Option& option) {
  if (option.choices.empty() || spells_choices(option)) return option.help;
  return fmt::format("{}. {} is one of {}", option.help, option.value, joined(option.choices, ", "));
}

std::string command_prose(const Command& command) {
  return fmt::format("{}{} {}", command.summary, command.summary.ends_with('?') ? "" : ".",
                     command.description);
}

std::vector<std::pair<std::string, std::string>> usage_forms() {
  return {{"gpuanalyze run -- ./app", "Trace a program and print its summary"},
          {"gpuanalyze TRACE [COMMAND] [options]", "Analyse a trace; COMMAND defaults to summary"},
          {"gpuanalyze COMMAND --help", "A command's options and examples"},
          {"gpuanalyze --library-path", "Where libgpuinject.so is"},
          {"gpuanalyze --version", "This program's version"}};
}

Report general_help() {
  Report help;
  help.say("gpuanalyze tells why a CUDA program is slow, where, and what a fix is worth.");
  add_heading(help, "Usage");
  constexpr size_t kUsageWidth = 36;
  for (const auto& [form, meaning] : usage_forms()) add_entry(help, form, meaning, kUsageWidth);
  help.say("");
  help.say(kWhatATraceIs);
  const Command* previous = nullptr;
  for (const Command& command : all_commands()) {
    if (previous == nullptr || previous->group != command.group)
      add_heading(help, group_title(command.group));
    constexpr size_t kNameWidth = 11;
    add_entry(help, command.name, command.summary, kNameWidth);
    previous = &command;
  }
  help.say("");
  help.say(std::string("Exit status: ") + kExitStatuses);
  return help;
}

Report command_help(const Command& command) {
  Report help;
  help.say("Usage: " + usage_line(command), Style::kStrong);
  help.say("");
  help.say(command_prose(command));
  const std::vector<Option> options = options_of(command);
  if (!options.empty()) add_heading(help, "Options");
  constexpr size_t kOptionWidth = 24;
  for (const Option& option : options)
    add_entry(help, option_synopsis(option), option_meaning(option), kOptionWidth);
  if (!command.examples.empty()) add_heading(help, "Examples");
  for (const std::string& example : command.examples) help.add(Line{.text = example, .lead = "  "});
  return help;
}

}  // namespace gpuinject::analyze
