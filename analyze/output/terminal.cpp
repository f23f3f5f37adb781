#include "analyze/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "analyze/output/safe_text.h"
#include "analyze/support/error.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kNarrowest = 40;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string value(variable(name));
    if (value.empty()) continue;
    return strcasestr(value.c_str(), "utf-8") != nullptr || strcasestr(value.c_str(), "utf8") != nullptr;
  }
  return false;
}

}  // namespace

Terminal Terminal::of(std::FILE* stream) {
  Terminal terminal;
  const bool interactive = isatty(fileno(stream)) != 0;
  winsize size{};
  if (interactive && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    terminal.width = size.ws_col;
  if (const int columns = std::atoi(std::string(variable("COLUMNS")).c_str()); columns > 0)
    terminal.width = columns;
  terminal.width = std::max(terminal.width, kNarrowest);
  terminal.colour = interactive && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  terminal.ascii = !locale_is_utf8();
  return terminal;
}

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

}  // namespace gpuinject::analyze
