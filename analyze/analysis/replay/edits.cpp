#include "analyze/analysis/replay/edits.h"

namespace gpuinject::analyze {

void Edits::add(const Edits& other) {
  for (Index call = 0; call < other.calls_.size(); ++call) {
    if (other.calls_[call] != 0) edit_call(call, other.calls_[call]);
  }
  for (Index operation = 0; operation < std::max(other.operations_.size(), other.factors_.size());
       ++operation) {
    const uint8_t edits = other.operation_edits(operation);
    if ((edits & operation_edits(operation) & kRewritten) != 0) continue;
    if (edits != 0) edit_operation(operation, edits);
    if (!other.factors_.empty()) scale_operation(operation, other.factors_[operation]);
  }
  remove_host_time(other.host_time_);
}

bool Edits::shortens_gpu_work() const {
  return !factors_.empty() ||
         std::ranges::any_of(operations_, [](uint8_t edits) { return (edits & kRemoved) != 0; });
}

}  // namespace gpuinject::analyze
