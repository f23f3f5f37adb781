// Origins, and the records that refer to them, on their way from the program's threads to the writer.
#pragma once

#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "inject/stacks/sample_queue.h"
#include "schema/origin_writer.h"

namespace gpuinject::inject {

class Recorder;

struct Origin : schema::Origin {
  std::shared_ptr<Stack> stack;

  bool operator==(const Origin&) const = default;
};
using OriginPointer = std::shared_ptr<const Origin>;

class OriginLog {
 public:
  // A call's id is still CUPTI's short one, and the origin's id is not set.
  using Record = std::variant<schema::CallOrigin, schema::GraphNode, schema::Tensor>;

  explicit OriginLog(int64_t origin_unix_ns) : origin_unix_ns_(origin_unix_ns) {}

  // Stamps the record with the present time. When the log is full it drops records and counts them.
  void add(Record record, OriginPointer origin);
  // On the writer's thread. Records wait for their stack's source lines, unless this may be the last chance.
  void drain(Recorder& recorder, bool last);

 private:
  using Entry = std::pair<Record, OriginPointer>;

  const int64_t origin_unix_ns_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  int64_t dropped_ = 0;
  std::vector<Entry> waiting_;  // the writer's
};

}  // namespace gpuinject::inject
