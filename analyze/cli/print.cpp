#include "analyze/cli/print.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kNarrowest = 40;

using schema::variable;

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string value(variable(name));
    if (value.empty()) continue;
    return strcasestr(value.c_str(), "utf-8") != nullptr || strcasestr(value.c_str(), "utf8") != nullptr;
  }
  return false;
}

// From the stream, COLUMNS, NO_COLOR, TERM and the locale's variables.
Terminal terminal_of(std::FILE* stream) {
  Terminal terminal;
  const bool interactive = isatty(fileno(stream)) != 0;
  winsize size{};
  if (interactive && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    terminal.width = size.ws_col;
  if (const int columns = std::atoi(variable("COLUMNS").c_str()); columns > 0) terminal.width = columns;
  terminal.width = std::max(terminal.width, kNarrowest);
  terminal.colour = interactive && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  terminal.ascii = !locale_is_utf8();
  return terminal;
}

// The table with this key or, with no key, the first that has one.
const Table& chosen_table(const Report& report, const std::string& key) {
  std::string keys;
  for (const auto& block : report.blocks) {
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr || table->key.empty()) continue;
    if (key.empty() || table->key == key) return *table;
    keys += (keys.empty() ? "" : ", ") + table->key;
  }
  if (keys.empty()) throw UserError("this report has no table; use --format text or json");
  throw UserError(fmt::format("this report has no table '{}'; it has: {}", key, keys));
}

}  // namespace

void write_text(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size()) {
    throw UserError(std::string("cannot write the output: ") + std::strerror(errno));
  }
}

void print_message(std::string_view message) {
  std::string text = "gpuanalyze: ";
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    text += terminal_text(message.substr(start, end - start), !locale_is_utf8()) + '\n';
    start = end + 1;
  }
  std::fputs(text.c_str(), stderr);
}

void print_messages(const std::vector<std::string>& messages, const std::string& prefix) {
  for (const std::string& message : messages) print_message(prefix + message);
}

void print_report(const Report& report, const OutputOptions& options, std::FILE* stream) {
  const TextSink sink = [stream](std::string_view text) { write_text(stream, text); };
  if (options.format == Format::kCsv) {
    print_messages(report.warnings);
    return render_csv(chosen_table(report, options.table), options, sink);
  }
  Report one_table;
  if (!options.table.empty()) {
    one_table = {.warnings = report.warnings, .fields = report.fields};
    Table& table = one_table.add(chosen_table(report, options.table));
    table.text_rows = std::max(table.text_rows, Table{}.text_rows);
  }
  const Report& shown = options.table.empty() ? report : one_table;
  if (options.format == Format::kJson) return render_json(shown, options, sink);
  render_text(shown, options, terminal_of(stream), sink);
}

}  // namespace gpuinject::analyze
