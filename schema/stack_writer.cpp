#include "schema/stack_writer.h"

#include <fmt/core.h>

#include "schema/secrets.h"

namespace gpuinject::schema {

StackWriter::StackWriter(Database& database)
    : database_(database),
      insert_frame_(database, "INSERT INTO raw_frame VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"),
      insert_stack_(database, "INSERT INTO raw_stack VALUES (NULL, ?, ?)"),
      call_stacks_(database, "raw_call_stack", 4),
      host_samples_(database, "raw_host_sample", 4) {}

int64_t StackWriter::module(const Frame& frame) {
  if (frame.module.empty()) return kUnknown;
  return modules_.id_of(frame.build_id + ' ' + frame.module, [&] {
    Statement(database_, "INSERT INTO raw_module VALUES (NULL, ?, ?)").run(frame.module, frame.build_id);
    return database_.last_row_id();
  });
}

FrameId StackWriter::frame(const Frame& frame) {
  const int64_t module_id = module(frame);
  const std::string key = fmt::format("{} {} {} {} {} {}\n{}", frame.language, module_id, frame.address,
                                      frame.line, frame.inlined, frame.file, frame.function);
  return FrameId{frames_.id_of(key, [&] {
    insert_frame_.run(ExactText{frame.language}, module_id, frame.address, frame.function,
                      masked_source(frame.file), frame.line, masked_source(frame.source_line), frame.inlined);
    return database_.last_row_id();
  })};
}

StackId StackWriter::stack(std::span<const FrameId> frames) {
  int64_t caller = kUnknown;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    caller = stacks_.id_of({caller, static_cast<int64_t>(*frame)}, [&] {
      insert_stack_.run(caller, *frame);
      return database_.last_row_id();
    });
  }
  return StackId{caller};
}

void StackWriter::flush() {
  call_stacks_.flush();
  host_samples_.flush();
}

void StackWriter::forget(const UnusedRows& unused) {
  if (unused.table == "raw_module") modules_.forget(unused);
  if (unused.table == "raw_frame") frames_.forget(unused);
  if (unused.table == "raw_stack") stacks_.forget(unused);
}

}  // namespace gpuinject::schema
