// Answers `gpuanalyze control`, on the flusher's thread.
#pragma once

#include "inject/store/writer_thread.h"
#include "inject/tracer.h"
#include "schema/control.h"

namespace gpuinject::inject {

class RemoteControl {
 public:
  RemoteControl(Tracer& tracer, WriterThread& writer) : tracer_(tracer), writer_(writer) {}

  // Before the trace's file exists, so that whoever finds the file gets an answer.
  void listen();
  // Obeys the orders that wait. `flush` hands the records so far to the writer.
  void serve(bool has_cupti, const std::function<void()>& flush);
  // Safe in the child of a fork.
  void close();

 private:
  Tracer& tracer_;
  WriterThread& writer_;
  std::optional<schema::ControlSocket> socket_;
};

}  // namespace gpuinject::inject
