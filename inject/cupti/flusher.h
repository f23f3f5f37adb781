// The thread that asks CUPTI for its finished buffers on a timer, and for all of them at the end. It is not
// the writer, so that a flush that hangs cannot keep the trace from being finished.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "inject/cupti/buffers.h"
#include "inject/life/ending.h"
#include "inject/remote_control.h"
#include "inject/store/writer_thread.h"
#include "inject/tracer.h"

namespace gpuinject::inject {

class Flusher {
 public:
  Flusher(Tracer& tracer, const Cupti& cupti, CuptiBuffers& buffers, WriterThread& writer, Ending& ending)
      : tracer_(tracer),
        cupti_(cupti),
        buffers_(buffers),
        writer_(writer),
        ending_(ending),
        control_(tracer, writer) {}

  // `can_probe`: calls to kProbeFunction are traced.
  void start(bool can_probe, std::function<void(bool last)> before_flush);
  // CUPTI has shut down, or another tool has it. No further call is made to it.
  void leave_cupti() { has_cupti_ = false; }
  bool has_cupti() const { return has_cupti_; }
  RemoteControl& control() { return control_; }

  static bool is_this_thread();
  // On its thread: returns when CUPTI has handed over all that was launched until then, or after half a
  // second.
  void collect_until(int64_t end_unix_ns);

 private:
  void run();
  void flush_until_the_end();
  bool is_in_use();
  void finish();
  void flush(bool last);
  void flush_cupti(bool last, int64_t start_unix_ns);
  bool probe_goes_elsewhere();
  void count_dropped_records();
  void say_taken_over();
  void step_aside();

  Tracer& tracer_;
  const Cupti& cupti_;
  CuptiBuffers& buffers_;
  WriterThread& writer_;
  Ending& ending_;
  RemoteControl control_;
  std::atomic<bool> has_cupti_ = true;
  std::function<void(bool)> before_flush_;
  bool can_probe_ = false;
  bool probe_has_worked_ = false;
  int flushes_with_no_return_ = 0;
  int64_t stored_until_unix_ns_ = 0;
};

}  // namespace gpuinject::inject
