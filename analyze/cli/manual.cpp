#include "analyze/cli/manual.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"
#include "analyze/cli/help.h"

namespace gpuinject::analyze {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

class Markup {
 public:
  virtual ~Markup() = default;
  virtual void section(const std::string& title) = 0;
  virtual void subsection(const std::string& title) = 0;
  virtual void paragraph(const std::string& text) = 0;
  virtual void code(const std::vector<std::string>& lines) = 0;
  virtual void definitions(const std::string& kind, const Entries& entries) = 0;

  std::string text;
};

class Roff : public Markup {
 public:
  void section(const std::string& title) override {
    std::string capitals = title;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    text += ".SH \"" + capitals + "\"\n";
  }
  void subsection(const std::string& title) override { text += ".SS " + title + "\n"; }
  void paragraph(const std::string& words) override { text += ".PP\n" + line(words); }
  void code(const std::vector<std::string>& lines) override {
    text += ".PP\n.RS 2\n.nf\n";
    for (const std::string& each : lines) text += line(each);
    text += ".fi\n.RE\n";
  }
  void definitions(const std::string& /*kind*/, const Entries& entries) override {
    for (const auto& [term, meaning] : entries) text += ".TP\n.B\n" + line(term) + line(meaning);
  }

 private:
  static std::string line(const std::string& words) {
    std::string result = "\\&";
    for (const char character : terminal_text(words, true)) {
      result += character == '\\'   ? "\\e"
                : character == '-'  ? "\\-"
                : character == '\'' ? "\\(aq"
                                    : std::string(1, character);
    }
    return result + '\n';
  }
};

class Markdown : public Markup {
 public:
  void section(const std::string& title) override { text += "\n## " + title + "\n"; }
  void subsection(const std::string& title) override { text += "\n### " + title + "\n"; }
  void paragraph(const std::string& words) override { text += "\n" + backslashed(words, "\\<*|") + "\n"; }
  void code(const std::vector<std::string>& lines) override {
    text += "\n```\n";
    for (const std::string& line : lines) text += line + "\n";
    text += "```\n";
  }
  void definitions(const std::string& kind, const Entries& entries) override {
    text += fmt::format("\n| {} | Meaning |\n| --- | --- |\n", kind);
    for (const auto& [term, meaning] : entries) {
      text += fmt::format("| `{}` | {} |\n", backslashed(term, "|"), backslashed(meaning, "\\<*|"));
    }
  }
};

void describe_options(Markup& markup, const std::vector<Option>& options) {
  Entries entries;
  for (const Option& option : options) entries.emplace_back(option_synopsis(option), option_meaning(option));
  if (!entries.empty()) markup.definitions("Option", entries);
}

void describe_command(Markup& markup, const Command& command) {
  markup.subsection(command.name);
  markup.code({usage_line(command)});
  markup.paragraph(command_prose(command));
  describe_options(markup, command.options);
  if (command.takes_format || command.takes_filters) {
    markup.paragraph(fmt::format("It takes the {}{}{}.", command.takes_format ? "output options" : "",
                                 command.takes_format && command.takes_filters ? " and the " : "",
                                 command.takes_filters ? "filters" : ""));
  }
  if (!command.examples.empty()) markup.code(command.examples);
}

void describe_all(Markup& markup) {
  markup.section("Synopsis");
  markup.definitions("Command line", usage_forms());
  markup.paragraph(kWhatATraceIs);
  markup.section("Output options");
  describe_options(markup, options_of({.takes_filters = false}));
  markup.section("Filters");
  describe_options(markup, options_of({.takes_format = false}));
  const Command* previous = nullptr;
  for (const Command& command : all_commands()) {
    if (previous == nullptr || previous->group != command.group) markup.section(group_title(command.group));
    describe_command(markup, command);
    previous = &command;
  }
  markup.section("Environment");
  markup.definitions("Variable",
                     {{"COLUMNS", "The width of text, in place of the terminal's"},
                      {"NO_COLOR", "If not empty, text has no colour"},
                      {"LC_ALL, LC_CTYPE, LANG", "Text is plain ASCII unless the locale is UTF-8"}});
  markup.section("Exit status");
  markup.paragraph(kExitStatuses);
}

}  // namespace

std::string man_page() {
  Roff roff;
  roff.text = ".TH GPUANALYZE 1 \"\" \"gpuinject " GPUINJECT_VERSION
              "\"\n.nh\n.ad l\n.SH NAME\ngpuanalyze \\- tell why a CUDA program is slow, where, and what a "
              "fix is worth\n";
  describe_all(roff);
  return roff.text;
}

std::string markdown_manual() {
  Markdown markdown;
  markdown.text =
      "# Commands\n\nThis page is generated from the declarations in `analyze/cli/commands`, by\n"
      "`build/gpuanalyze manual --markdown > docs/commands.md`.\n";
  describe_all(markdown);
  return markdown.text;
}

}  // namespace gpuinject::analyze
