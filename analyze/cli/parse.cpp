#include "analyze/cli/parse.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/suggest.h"
#include "analyze/base/units.h"
#include "analyze/cli/typed_values.h"

namespace gpuinject::analyze {
namespace {

UserError usage_error(const Command& command, const std::string& problem) {
  return UserError{fmt::format("{}\nSee 'gpuanalyze {} --help'.", problem, command.name)};
}

void reject_unknown_options(const Command& command, const std::vector<Option>& options,
                            const std::vector<std::string>& unknown) {
  for (const std::string& word : unknown) {
    if (word == "--") continue;
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const Option& option : options) names.push_back(option.name);
    throw usage_error(command, fmt::format("{} has no option '{}'.{}", command.name, word,
                                           did_you_mean(word.substr(0, word.find('=')), names)));
  }
}

Invocation parse_words(const Command& command, const std::vector<Option>& options,
                       std::vector<std::string> words) {
  Invocation invocation;
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  parser.add_option("arguments", invocation.arguments);
  for (const Option& option : options) {
    const std::string names = option.short_name.empty() ? option.name : option.short_name + "," + option.name;
    CLI::Option* added = option.value.empty() ? parser.add_flag(names) : parser.add_option(names)->take_all();
    added->required(option.required);
  }
  std::reverse(words.begin(), words.end());
  try {
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    throw usage_error(command, error.what());
  }
  reject_unknown_options(command, options, parser.remaining());
  for (const Option& option : options) {
    const CLI::Option* parsed = parser.get_option(option.name);
    if (parsed->count() > 0) invocation.options[option.name] = parsed->results();
  }
  return invocation;
}

void check_choice(const Command& command, const std::string& what, const std::string& given,
                  const std::vector<std::string>& choices) {
  if (choices.empty() || std::find(choices.begin(), choices.end(), given) != choices.end()) return;
  throw usage_error(command, fmt::format("{} takes one of {}, not '{}'.{}", what, joined(choices, ", "),
                                         given, did_you_mean(given, choices)));
}

void check_choices(const Command& command, const std::vector<Option>& options, const Invocation& invocation) {
  if (!invocation.arguments.empty())
    check_choice(command, command.name, invocation.arguments[0], command.argument_choices);
  for (const Option& option : options) {
    for (const std::string& value : invocation.values(option.name))
      check_choice(command, option.name, value, option.choices);
  }
}

void check_argument_count(const Command& command, const std::vector<std::string>& given) {
  const std::vector<std::string>& wanted = command.arguments;
  if (given.size() < wanted.size() && !wanted[given.size()].starts_with('[')) {
    throw usage_error(command, fmt::format("{} needs {}.", command.name, wanted[given.size()]));
  }
  if (given.size() > wanted.size() && command.parsing == Parsing::kNormal) {
    throw usage_error(command, fmt::format("{} does not expect '{}'.", command.name, given[wanted.size()]));
  }
}

std::optional<int64_t> whole_number(const Invocation& invocation, const std::string& option) {
  if (!invocation.has(option)) return {};
  const std::string text = invocation.value(option);
  int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size() || number < 0) {
    throw UserError(fmt::format("{} takes a whole number, not '{}'", option, text));
  }
  return number;
}

OutputOptions rendering_options(const Invocation& invocation) {
  const std::string format = invocation.value("--format");
  return {.format = format == "json"  ? Format::kJson
                    : format == "csv" ? Format::kCsv
                                      : Format::kText,
          .top = whole_number(invocation, "--top"),
          .table = invocation.value("--table")};
}

Filter filter_options(const Invocation& invocation) {
  // As from a shell variable that is not set, which would otherwise select everything.
  for (const char* option : {"--range", "--kernel"}) {
    if (invocation.has(option) && invocation.value(option).empty())
      throw UserError(fmt::format("{} is empty; give it a name, or leave it out to take everything", option));
  }
  Filter filter{.range = invocation.value("--range"),
                .pid = whole_number(invocation, "--pid"),
                .rank = whole_number(invocation, "--rank"),
                .device = whole_number(invocation, "--device"),
                .kernel = invocation.value("--kernel")};
  if (invocation.has("--start")) filter.start_ns = parse_duration("--start", invocation.value("--start"));
  if (invocation.has("--end")) filter.end_ns = parse_duration("--end", invocation.value("--end"));
  if (filter.start_ns && filter.end_ns && *filter.start_ns >= *filter.end_ns) {
    throw UserError("--start must be earlier than --end");
  }
  if (!filter.range.empty()) filter.words.push_back("--range=" + filter.range);
  if (filter.start_ns) filter.words.push_back(fmt::format("--start={}ns", *filter.start_ns));
  if (filter.end_ns) filter.words.push_back(fmt::format("--end={}ns", *filter.end_ns));
  if (filter.pid) filter.words.push_back(fmt::format("--pid={}", *filter.pid));
  if (filter.rank) filter.words.push_back(fmt::format("--rank={}", *filter.rank));
  if (filter.device) filter.words.push_back(fmt::format("--device={}", *filter.device));
  if (!filter.kernel.empty()) filter.words.push_back("--kernel=" + filter.kernel);
  return filter;
}

// Short flags can be joined, as in -fo FILE; but in -oFILE the rest is the value.
bool ends_in(const std::string& word, const std::string& short_name, const std::vector<Option>& options) {
  const auto is_flag = [&](char letter) {
    return std::any_of(options.begin(), options.end(), [&](const Option& option) {
      return option.value.empty() && option.short_name == std::string{'-', letter};
    });
  };
  return word.size() >= 2 && !short_name.empty() && word.back() == short_name.back() &&
         std::all_of(word.begin() + 1, word.end() - 1, is_flag);
}

}  // namespace

size_t first_argument(const std::vector<Option>& options, const std::vector<std::string>& words) {
  size_t index = 0;
  while (index < words.size() && words[index] != "--" && words[index].starts_with('-')) {
    const bool takes_value = std::any_of(options.begin(), options.end(), [&](const Option& option) {
      return !option.value.empty() &&
             (words[index] == option.name || ends_in(words[index], option.short_name, options));
    });
    index += takes_value ? 2 : 1;
  }
  return std::min(index, words.size());
}

Invocation parse_invocation(const Command& command, const std::vector<std::string>& words) {
  if (command.parsing == Parsing::kRaw) return {.arguments = words};
  const std::vector<Option> options = options_of(command);
  auto program = words.end();
  if (command.parsing == Parsing::kCommandLine) program = words.begin() + first_argument(options, words);
  Invocation invocation = parse_words(command, options, {words.begin(), program});
  if (program != words.end() && *program == "--") ++program;
  invocation.arguments.insert(invocation.arguments.end(), program, words.end());
  check_argument_count(command, invocation.arguments);
  check_choices(command, options, invocation);
  if (command.takes_format) invocation.output = rendering_options(invocation);
  if (command.takes_filters) invocation.filter = filter_options(invocation);
  return invocation;
}

}  // namespace gpuinject::analyze
