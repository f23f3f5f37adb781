#include "analyze/support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

namespace gpuinject::analyze {
namespace {

const auto kProgramStart = std::chrono::steady_clock::now();
constexpr auto kQuietAtFirst = std::chrono::seconds(1);
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::Progress(std::string activity, int64_t total) : activity_(std::move(activity)), total_(total) {
  advance(0);
}

Progress::~Progress() {
  if (shown_percent_ >= 0) std::fputs(kEraseLine, stderr);
}

void Progress::advance(int64_t amount) {
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!on_terminal) return;
  const int64_t percent = std::min<int64_t>(100, (done_ += amount) * 100 / std::max<int64_t>(total_, 1));
  if (std::chrono::steady_clock::now() < kProgramStart + kQuietAtFirst) return;
  if (shown_percent_.exchange(percent) == percent) return;
  std::fputs(fmt::format("{}{} {}%", kEraseLine, activity_, percent).c_str(), stderr);
}

}  // namespace gpuinject::analyze
