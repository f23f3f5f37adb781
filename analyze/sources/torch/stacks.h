#pragma once

#include <cstdint>
#include <string_view>

#include "schema/writer.h"

namespace gpuinject::analyze::torch {

// Gives each CUDA call the Python stack that was open around it, and samples the stacks between calls. Frames
// and calls come in any order, so the frames wait in a temporary table, and SQLite sorts both on disk.
class PythonStacks {
 public:
  PythonStacks(schema::Database& database, schema::Writer& writer);

  // A python_function event, named like "train.py(41): evaluate".
  void add_function(schema::ThreadId thread, int64_t start_ns, int64_t end_ns, std::string_view name);
  // An operator's "Call stack": such names, the innermost first, with semicolons between them.
  void add_operator(schema::ThreadId thread, int64_t start_ns, int64_t end_ns, std::string_view stack);

  // Call it when all calls are committed.
  void store();

 private:
  schema::Database& database_;
  schema::StackWriter& stacks_;
  schema::BatchInserter spans_;
  bool has_spans_ = false;
};

}  // namespace gpuinject::analyze::torch
