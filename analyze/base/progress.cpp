#include "analyze/base/progress.h"

#include <algorithm>

namespace gpuinject::analyze {

Progress::~Progress() {
  if (shown_percent_ >= 0) display({}, 0);
}

void Progress::advance(int64_t amount) {
  if (display == nullptr) return;
  const int64_t percent = std::min<int64_t>(100, (done_ += amount) * 100 / std::max<int64_t>(total_, 1));
  if (percent != shown_percent_ && display(activity_, percent)) shown_percent_ = percent;
}

}  // namespace gpuinject::analyze
