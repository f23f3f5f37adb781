// POSIX's matcher, unlike std::regex, copes with a name of 10 KB. But back-references and nested counts make
// it take any amount of time, memory or stack, and it cannot be interrupted. So it runs in a process of its
// own.
#include "analyze/base/pattern.h"

#include <fmt/core.h>
#include <regex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <system_error>

#include "analyze/base/error.h"

namespace gpuinject::analyze {
namespace {

// Processor time, so that a busy machine changes nothing.
constexpr int64_t kMicrosecondsAllowed = 1'000'000, kMicrosecondsForEachByte = 1;

struct Outcome {
  bool finished;
  std::array<char, 256> problem;
};

void limit_time(int64_t microseconds) {
  sigset_t timer;
  sigemptyset(&timer);
  sigaddset(&timer, SIGPROF);
  sigprocmask(SIG_UNBLOCK, &timer, nullptr);
  signal(SIGPROF, SIG_DFL);
  prctl(PR_SET_DUMPABLE, 0);
  const itimerval limit{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

void match(const std::vector<const std::string*>& texts, const std::string& pattern, Outcome& outcome,
           bool* matches) {
  std::string posix = pattern;
  for (size_t at = posix.find("\\d"); at != std::string::npos; at = posix.find("\\d", at))
    posix.replace(at, 2, "[0-9]");
  // Otherwise it would be tried from each character to the end.
  if (posix.starts_with(".*")) posix.insert(0, "^");
  regex_t compiled;
  if (const int error = regcomp(&compiled, posix.c_str(), REG_EXTENDED | REG_NOSUB)) {
    regerror(error, &compiled, outcome.problem.data(), outcome.problem.size());
  } else {
    for (const std::string* text : texts)
      *matches++ = *text == pattern || regexec(&compiled, text->c_str(), 0, nullptr, 0) == 0;
  }
  outcome.finished = true;
}

}  // namespace

std::vector<bool> texts_matching(const std::vector<const std::string*>& texts, std::string_view option,
                                 const std::string& pattern) {
  int64_t allowed = kMicrosecondsAllowed;
  for (const std::string* text : texts) allowed += kMicrosecondsForEachByte * std::ssize(*text);
  const size_t bytes = sizeof(Outcome) + texts.size();
  void* shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot match the names");
  const auto unmap = [bytes](Outcome* memory) { munmap(memory, bytes); };
  const std::unique_ptr<Outcome, decltype(unmap)> outcome(static_cast<Outcome*>(shared), unmap);
  bool* matches = static_cast<bool*>(shared) + sizeof(Outcome);
  if (child == 0) {
    limit_time(allowed);
    match(texts, pattern, *outcome, matches);
    _exit(0);
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (!outcome->finished) {
    throw UserError(
        fmt::format("{} '{}' takes too long to match. Write it without back-references such as \\1, and "
                    "without large or nested repeats; a part of the name is enough.",
                    option, pattern));
  }
  if (outcome->problem[0] != '\0') {
    throw UserError(
        fmt::format("{} '{}' is not a regular expression: {}. Put a backslash before ( [ * + ? or .", option,
                    pattern, outcome->problem.data()));
  }
  std::vector<bool> matching(matches, matches + texts.size());
  return matching;
}

}  // namespace gpuinject::analyze
