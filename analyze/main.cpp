#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/base/progress.h"
#include "analyze/cli/command.h"

namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
const auto kProgramStart = std::chrono::steady_clock::now();

bool show_progress(std::string_view activity, int64_t percent) {
  constexpr auto kQuietAtFirst = std::chrono::seconds(1);
  if (std::chrono::steady_clock::now() < kProgramStart + kQuietAtFirst) return false;
  const std::string text = activity.empty() ? "" : fmt::format("{} {}%", activity, percent);
  std::fputs((std::string(kEraseLine) + text).c_str(), stderr);
  return true;
}

// Leaves no half-drawn progress line behind. Temporary files are already unlinked, so nothing else needs
// cleaning, and dying by the signal lets a calling script stop too.
extern "C" void erase_progress_and_die(int signal_number) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kEraseLine.data(), kEraseLine.size());
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

void prepare_signals(bool starts_a_program) {
  // A traced program must inherit the dispositions that we were given.
  if (starts_a_program) return;
  std::signal(SIGPIPE, SIG_DFL);
  if (isatty(STDERR_FILENO) != 0 && std::signal(SIGINT, erase_progress_and_die) == SIG_IGN)
    std::signal(SIGINT, SIG_IGN);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const std::string_view program = argv[0];
  if (program == "nvprof" || program.ends_with("/nvprof")) words.insert(words.begin(), "nvprof");
  prepare_signals(!words.empty() && (words[0] == "run" || words[0] == "nvprof"));
  if (isatty(STDERR_FILENO) != 0) gpuinject::analyze::Progress::display = show_progress;
  return gpuinject::analyze::run_command_line(words);
}
