#pragma once

#include <cstdio>
#include <string_view>

namespace gpuinject::analyze {

// What a stream can show.
struct Terminal {
  size_t width = 100;
  bool colour = false;
  bool ascii = false;

  // From the stream, COLUMNS, NO_COLOR, TERM and the locale's variables.
  static Terminal of(std::FILE* stream);
};

// Throws a UserError if the stream cannot take it, as on a full disk.
void write_text(std::FILE* stream, std::string_view text);

// Prints "gpuanalyze: MESSAGE" on stderr, with each of its lines made safe for the terminal.
void print_message(std::string_view message);

}  // namespace gpuinject::analyze
