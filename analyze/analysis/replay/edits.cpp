#include "analyze/analysis/replay/edits.h"

namespace gpuinject::analyze {

void Edits::add(const Edits& other) {
  for (Index call = 0; call < other.calls_.size(); ++call) {
    if (other.calls_[call] != 0) edit_call(call, other.calls_[call]);
  }
  for (Index operation = 0; operation < other.operations_.size(); ++operation) {
    if (other.operations_[operation] != 0) edit_operation(operation, other.operations_[operation]);
  }
  for (Index operation = 0; operation < other.factors_.size(); ++operation) {
    scale_operation(operation, other.factors_[operation]);
  }
  remove_host_time(other.host_time_);
}

bool Edits::shortens_gpu_work() const {
  return !factors_.empty() ||
         std::ranges::any_of(operations_, [](uint8_t edits) { return (edits & kRemoved) != 0; });
}

}  // namespace gpuinject::analyze
