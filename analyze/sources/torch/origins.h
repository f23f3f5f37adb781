#pragma once

#include "analyze/sources/torch/event.h"
#include "schema/writer.h"

namespace gpuinject::analyze::torch {

// Gives each launch the operator, the shapes and the module that were open around it. Events come in any
// order, so they wait in temporary tables.
class LaunchOrigins {
 public:
  LaunchOrigins(schema::Database& database, schema::Writer& writer);

  // An operator, or a Python function, which counts if it marks a module.
  void add_span(schema::ThreadId thread, int64_t start_ns, int64_t end_ns, const Event& event);
  // A kernel, which counts if it has a message's size.
  void add_kernel(schema::ProcessId process, const Event& event);
  // Call it when all calls and their stacks are committed.
  void store();

 private:
  schema::Database& database_;
  schema::Writer& writer_;
  schema::BatchInserter spans_;
  schema::BatchInserter messages_;
};

}  // namespace gpuinject::analyze::torch
