// All that the program prints goes through here.
#pragma once

#include <cstdio>

#include "analyze/render/render.h"

namespace gpuinject::analyze {

// Throws a UserError if the stream cannot take it, as on a full disk.
void write_text(std::FILE* stream, std::string_view text);

// Prints "gpuanalyze: MESSAGE" on stderr, with each of its lines made safe for the terminal.
void print_message(std::string_view message);
void print_messages(const std::vector<std::string>& messages, const std::string& prefix = "");

// Renders in the chosen format.
void print_report(const Report& report, const OutputOptions& options, std::FILE* stream = stdout);

}  // namespace gpuinject::analyze
