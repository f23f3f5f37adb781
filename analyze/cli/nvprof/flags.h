// nvprof's command line.
#pragma once

#include <string>
#include <vector>

#include "analyze/cli/command.h"

namespace gpuinject::analyze::nvprof {

struct Flags {
  std::vector<std::string> program;
  std::string export_file;
  std::string import_file;
  std::string log_file;
  std::string time_unit;  // s, ms, us, ns, col or auto
  std::string apis;       // none, runtime, driver or all
  bool traces_gpu = true;
  bool gpu_summary = false;
  bool api_summary = false;
  bool per_gpu = false;
  bool gpu_trace = false;
  bool api_trace = false;
  bool csv = false;
  bool demangle = true;
  bool force = false;
  bool quiet = false;
  bool children = false;
  bool from_start = true;
  bool unified_memory = false;
  bool version = false;
  std::vector<std::string> ignored;  // flags of nvprof's that have no effect here

  bool prints() const { return gpu_summary || api_summary || gpu_trace || api_trace; }
};

// The flags that have an effect.
std::vector<Option> supported_flags();

// Throws a UserError for a flag that is unknown, or that asks for what only another tool can measure.
Flags parse_flags(const std::vector<std::string>& words);

}  // namespace gpuinject::analyze::nvprof
