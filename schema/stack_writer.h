#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "schema/batch_inserter.h"
#include "schema/intern_cache.h"
#include "schema/records.h"

namespace gpuinject::schema {

enum class FrameId : int64_t {};
enum class StackId : int64_t {};

struct Frame {
  std::string language;  // native, python or jit
  std::string module;
  std::string build_id;
  int64_t address = kUnknown;
  std::string function;
  std::string file;
  int64_t line = kUnknown;
  std::string source_line;
  bool inlined = false;
};

struct CallStack {
  ThreadId thread{};
  int64_t correlation_id = 0;
  StackId stack{};
  int64_t weight = 1;  // how many calls the sample stands for
};

struct HostSample {
  ThreadId thread{};
  int64_t time_ns = 0;
  StackId stack{};
  int64_t weight_ns = 0;
};

// Stores call stacks, sharing frames and common callers.
class StackWriter {
 public:
  explicit StackWriter(Database& database);

  FrameId frame(const Frame& frame);
  // Takes at least one frame, the innermost first.
  StackId stack(std::span<const FrameId> frames);
  void add(const CallStack& sample) {
    call_stacks_.add(sample.thread, sample.correlation_id, sample.stack, sample.weight);
  }
  void add(const HostSample& sample) {
    host_samples_.add(sample.thread, sample.time_ns, sample.stack, sample.weight_ns);
  }
  void flush();
  void forget(const UnusedRows& unused);

 private:
  int64_t module(const Frame& frame);

  Database& database_;
  Statement insert_frame_;
  Statement insert_stack_;
  BatchInserter call_stacks_;
  BatchInserter host_samples_;
  TextCache modules_;
  TextCache frames_;
  IntegersCache<2> stacks_;
};

}  // namespace gpuinject::schema
