#include "analyze/cli/completions.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"
#include "analyze/cli/command.h"

namespace gpuinject::analyze {
namespace {

constexpr const char* kFirstOptions = "--help --version --library-path";

bool names_file(const std::string& value) {
  return value == "FILE" || value == "TRACE" || value == "OTHER" || value == "DIR" || value == "PATH";
}

std::string double_quoted(std::string_view text) { return '"' + backslashed(text, "\\\"$`") + '"'; }

std::string fish_quoted(std::string_view text) { return '\'' + backslashed(text, "\\'") + '\''; }

bool comes_first(const Command& command) { return command.trace != TraceUse::kRequired; }
bool follows_trace(const Command& command) { return command.trace != TraceUse::kNone; }

std::string command_names(bool (*wanted)(const Command&), std::string_view separator = " ") {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    if (wanted(command)) names.push_back(command.name);
  }
  return joined(names, separator);
}

std::string bash_command_case(const Command& command) {
  std::string text = fmt::format("    {})\n      case $previous in\n", command.name);
  std::vector<std::string> names = {"--help"};
  for (const Option& option : options_of(command)) {
    names.push_back(option.name);
    if (option.value.empty()) continue;
    const std::string pattern =
        option.short_name.empty() ? option.name : option.short_name + "|" + option.name;
    text += names_file(option.value) ? fmt::format("        {}) return ;;\n", pattern)
                                     : fmt::format("        {}) _gpuanalyze_only \"{}\"; return ;;\n",
                                                   pattern, joined(option.completions()));
  }
  text += fmt::format("      esac\n      options=\"{}\"", joined(names));
  if (!command.argument_choices.empty())
    text += fmt::format(" arguments=\"{}\"", joined(command.argument_choices));
  return text + " ;;\n";
}

std::string zsh_descriptions(bool (*wanted)(const Command&)) {
  std::string text;
  for (const Command& command : all_commands()) {
    if (wanted(command)) text += "    " + double_quoted(command.name + ":" + command.summary) + "\n";
  }
  return text;
}

std::string zsh_command_case(const Command& command) {
  std::string text = fmt::format("    {})\n      _arguments -S", command.name);
  const auto add = [&](const std::string& spec) { text += " \\\n        " + double_quoted(spec); };
  for (const Option& option : options_of(command)) {
    const std::string action = !option.completions().empty() ? "(" + joined(option.completions()) + ")"
                               : names_file(option.value)    ? "_files"
                                                             : " ";
    const std::string value =
        option.value.empty() ? "" : fmt::format(":{}:{}", backslashed(option.value, ":"), action);
    for (const std::string& name : {option.name, option.short_name}) {
      if (!name.empty()) add(fmt::format("*{}[{}]{}", name, backslashed(option.help, "[]:\\"), value));
    }
  }
  add("--help[Show the options and examples]");
  if (command.parsing != Parsing::kNormal) {
    add("*::program:_normal");
  } else if (!command.argument_choices.empty()) {
    add("1:argument:(" + joined(command.argument_choices) + ")");
  } else if (!command.arguments.empty()) {
    add("*:argument:_files");
  }
  return text + " ;;\n";
}

std::string fish_option(const Command& command, const Option& option) {
  std::string line = fmt::format("complete -c gpuanalyze -n '__gpuanalyze_is {}' -l {}", command.name,
                                 option.name.substr(2));
  if (!option.short_name.empty()) line += " -s " + option.short_name.substr(1);
  if (!option.value.empty()) line += names_file(option.value) ? " -r -F" : " -x";
  if (!option.completions().empty()) line += " -a " + fish_quoted(joined(option.completions()));
  return line + " -d " + fish_quoted(option.help) + "\n";
}

}  // namespace

std::string bash_completions() {
  std::string cases;
  for (const Command& command : all_commands()) cases += bash_command_case(command);
  return fmt::format(R"script(# Completions of gpuanalyze for bash. Where nothing matches, bash offers files.
_gpuanalyze_offer() {{
  mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen "$@" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}

_gpuanalyze_only() {{
  compopt +o default 2>/dev/null
  _gpuanalyze_offer -W "$1"
}}

_gpuanalyze() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} command=summary options='' arguments=''
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    compopt -o filenames 2>/dev/null
    _gpuanalyze_offer -f -W "{first} {flags}"
    return
  fi
  if [[ " {first} " == *" ${{COMP_WORDS[1]}} "* ]]; then
    command=${{COMP_WORDS[1]}}
  elif ((COMP_CWORD == 2)) && [[ $word != -* ]]; then
    _gpuanalyze_only "{second}"
    return
  elif [[ ${{COMP_WORDS[2]}} != -* ]]; then
    command=${{COMP_WORDS[2]}}
  fi
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  case $command in
{cases}  esac
  if [[ $word == -* ]]; then _gpuanalyze_only "$options"; else _gpuanalyze_offer -W "$arguments"; fi
}}

complete -o default -F _gpuanalyze gpuanalyze
)script",
                     fmt::arg("first", command_names(comes_first)), fmt::arg("flags", kFirstOptions),
                     fmt::arg("second", command_names(follows_trace)), fmt::arg("cases", cases));
}

std::string zsh_completions() {
  std::string cases;
  for (const Command& command : all_commands()) cases += zsh_command_case(command);
  return fmt::format(R"script(#compdef gpuanalyze
_gpuanalyze() {{
  local -a first=(
{first}  ) second=(
{second}  )
  if ((CURRENT == 2)); then
    _describe command first
    [[ $PREFIX == -* ]] && compadd -- {flags}
    _files
    return
  fi
  if [[ $words[2] == ({names}) ]]; then
    shift words; ((CURRENT -= 1))
  elif [[ $words[3] == -* ]]; then
    shift words; ((CURRENT -= 1)); words[1]=summary
  elif ((CURRENT == 3)); then
    _describe command second
    return
  else
    shift 2 words; ((CURRENT -= 2))
  fi
  case $words[1] in
{cases}  esac
}}

if [[ $funcstack[1] == _gpuanalyze ]]; then _gpuanalyze "$@"; else compdef _gpuanalyze gpuanalyze; fi
)script",
                     fmt::arg("first", zsh_descriptions(comes_first)),
                     fmt::arg("second", zsh_descriptions(follows_trace)), fmt::arg("flags", kFirstOptions),
                     fmt::arg("names", command_names(comes_first, "|")), fmt::arg("cases", cases));
}

std::string fish_completions() {
  std::string text = fmt::format(R"script(# Completions of gpuanalyze for fish.
function __gpuanalyze_is
    set -l words (commandline -opc)
    set -l found summary
    if not set -q words[2]
        set found first-word
    else if contains -- $words[2] {}
        set found $words[2]
    else if set -q words[3]
        string match -q -- '-*' $words[3]; or set found $words[3]
    else if not string match -q -- '-*' (commandline -ct)
        set found after-trace
    end
    test $found = $argv[1]
end

complete -c gpuanalyze -s h -l help
complete -c gpuanalyze -n '__gpuanalyze_is first-word' -l version -l library-path
)script",
                                 command_names(comes_first));
  const auto offer = [&](std::string_view when, std::string_view flags, const std::string& words,
                         const std::string& meaning) {
    text += fmt::format("complete -c gpuanalyze -n '__gpuanalyze_is {}' {} {} -d {}\n", when, flags,
                        fish_quoted(words), fish_quoted(meaning));
  };
  for (const Command& command : all_commands()) {
    if (comes_first(command)) offer("first-word", "-a", command.name, command.summary);
    if (follows_trace(command)) offer("after-trace", "-f -a", command.name, command.summary);
    if (!command.argument_choices.empty()) offer(command.name, "-f -a", joined(command.argument_choices), "");
    for (const Option& option : options_of(command)) text += fish_option(command, option);
  }
  return text;
}

}  // namespace gpuinject::analyze
