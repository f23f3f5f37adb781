// The formats of `export`. Each is one file in this folder and one line in formats.cpp.
#pragma once

#include <string>
#include <vector>

#include "analyze/cli/command.h"
#include "analyze/files/output_file.h"
#include "analyze/files/trace_files.h"

namespace gpuinject::analyze {

using WriteOutput = void (*)(const Invocation& invocation, const TraceFiles& files, OutputFile& output);

struct ExportFormat {
  std::string name;  // after --to
  std::string summary;
  std::string extension;    // of an output that chooses this format without --to
  bool compresses = false;  // where the name of the output ends in .gz
  std::vector<Option> options;
  WriteOutput write = nullptr;
};

const std::vector<ExportFormat>& export_formats();

// The options -o and --force.
std::vector<Option> output_options();

void print_left_out(const std::vector<std::string>& problems);

// Opens the trace and the output that those options name, calls `write` and commits. Returns the exit status.
int write_output(const Invocation& invocation, WriteOutput write);

}  // namespace gpuinject::analyze
