// Runs its arguments as commands. Those between `repeat count=N`, `every us=N`, `threads count=N`, `fork` or
// `at_exit` and the matching `end` form a block. Any other command is run `count` times.
#include "tests/standin/app.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <vector>

#include "tests/standin/driver.h"

namespace standin {
namespace {

constexpr int64_t kMillisecond = 1'000'000;

struct Step {
  std::string name;
  Arguments arguments;
  void (*action)(const Arguments&) = nullptr;
  std::vector<Step> block;
};

void run(const std::vector<Step>& steps);

void run_in_threads(const Step& step) {
  std::vector<std::thread> threads(step.arguments.number("count", 1));
  for (std::thread& thread : threads) thread = std::thread([&] { run(step.block); });
  for (std::thread& thread : threads) step.arguments.has("detach") ? thread.detach() : thread.join();
}

void run_in_child(const Step& step) {
  const pid_t child = fork();
  if (child == 0) {
    run(step.block);
    std::exit(0);
  }
  int status = 0;
  if (!step.arguments.has("detach") && (waitpid(child, &status, 0) != child || status != 0))
    fail("a child failed");
}

// Runs the block once in each `us` microseconds, for `ms` milliseconds or without end.
void run_at_a_pace(const Step& step) {
  constexpr int64_t kMicrosecond = 1000;
  const uint64_t end =
      step.arguments.has("ms") ? now() + step.arguments.number("ms") * kMillisecond : UINT64_MAX;
  for (uint64_t due = now(); due < end; due += step.arguments.number("us") * kMicrosecond) {
    sleep_until(due);
    run(step.block);
  }
}

void run(const std::vector<Step>& steps) {
  static const Step* at_exit = nullptr;
  for (const Step& step : steps) {
    if (step.name == "threads") {
      run_in_threads(step);
    } else if (step.name == "every") {
      run_at_a_pace(step);
    } else if (step.name == "fork") {
      run_in_child(step);
    } else if (step.name == "at_exit") {
      at_exit = &step;
      std::atexit([] { run(at_exit->block); });
    } else {
      for (int64_t left = step.arguments.number("count", 1); left > 0; --left) {
        step.action != nullptr ? step.action(step.arguments) : run(step.block);
      }
    }
  }
}

void print(const Arguments& arguments) {
  const std::string line = arguments.text("text", std::to_string(now())) + "\n";
  if (write(STDOUT_FILENO, line.data(), line.size()) < 0) fail("cannot print");
}

void wait_for_a_line(const Arguments&) {
  for (char character = 0; character != '\n' && read(STDIN_FILENO, &character, 1) == 1;) {
  }
}

void exec(const Arguments& arguments) {
  const std::string file = arguments.text("file", "/proc/self/exe");
  execlp(file.c_str(), file.c_str(), arguments.text("command").c_str(), nullptr);
}

Commands process_commands() {
  return {
      {"print", print},
      {"pause", wait_for_a_line},
      {"exec", exec},
      {"sleep", [](const Arguments& given) { sleep_until(now() + given.number("ms") * kMillisecond); }},
      {"exit", [](const Arguments& given) { std::exit(given.number("status")); }},
      {"_exit", [](const Arguments& given) { _exit(given.number("status")); }},
      {"quick_exit", [](const Arguments& given) { std::quick_exit(given.number("status")); }},
      {"signal", [](const Arguments& given) { raise(given.number("number")); }},
      {"exit_on_signal", [](const Arguments& given) { signal(given.number("number"), _exit); }},
      {"record", build_record},
      {"replay", replay},
  };
}

std::vector<Step> parse(char**& word, const Commands& commands) {
  std::vector<Step> steps;
  while (*word != nullptr) {
    Step step;
    std::istringstream text(*word++);
    text >> step.name;
    if (step.name == "end") break;
    for (std::string key; std::getline(text >> std::ws, key, '=');) {
      std::string& value = step.arguments.values[key];
      if (text.peek() == '\'') {
        std::getline(text.ignore(), value, '\'');
      } else {
        text >> value;
      }
    }
    if (step.name == "repeat" || step.name == "every" || step.name == "threads" || step.name == "fork" ||
        step.name == "at_exit") {
      step.block = parse(word, commands);
    } else if (commands.contains(step.name)) {
      step.action = commands.at(step.name);
    } else {
      fail("there is no command " + step.name);
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

std::string Arguments::text(const std::string& key, const std::string& otherwise) const {
  return has(key) ? values.at(key) : otherwise;
}

int64_t Arguments::number(const std::string& key, int64_t otherwise) const {
  return has(key) ? std::strtoll(values.at(key).c_str(), nullptr, 0) : otherwise;
}

void fail(const std::string& message) {
  std::fprintf(stderr, "stand-in: %s\n", message.c_str());
  std::abort();
}

}  // namespace standin

int main(int, char** words) {
  using namespace standin;
  Commands commands = process_commands();
  for (Commands more :
       {cuda_commands(), wait_commands(), nvtx_commands(), machine_commands(), origin_commands()})
    commands.merge(more);
  ++words;
  // Detached threads and exit handlers outlive main.
  static const auto* steps = new std::vector<Step>(parse(words, commands));
  run(*steps);
}
