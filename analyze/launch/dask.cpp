#include "analyze/launch/dask.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>

#include "analyze/base/error.h"
#include "analyze/base/resources.h"
#include "analyze/base/scratch_folder.h"
#include "analyze/reports/cluster/digest_file.h"
#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

constexpr const char* kPythonVariable = "GPUINJECT_PYTHON";
// These start the lines that hold no digest.
constexpr std::string_view kFileFailed = "failed ";
constexpr std::string_view kClusterFailed = "error ";

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// A command line has no room for the paths of a large job.
File list_of(const std::vector<std::string>& paths) {
  File list(fdopen(open_nameless_file().release(), "w+"));
  for (size_t index = 0; list && index < paths.size(); ++index) {
    std::fwrite(paths[index].c_str(), 1, paths[index].size() + 1, list.get());
  }
  if (!list || std::fflush(list.get()) != 0) {
    throw UserError(fmt::format("cannot write a temporary file: {}.", std::strerror(errno)));
  }
  std::rewind(list.get());
  return list;
}

// A Python program whose output we read. It does not outlive this object.
class Python {
 public:
  Python(std::vector<std::string> words, std::FILE* input) {
    const std::string chosen = schema::variable(kPythonVariable);
    words.insert(words.begin(), chosen.empty() ? "python3" : chosen);
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) output_.reset(fdopen(ends[0], "r"));
    if (!output_) throw UserError(fmt::format("cannot make a pipe: {}.", std::strerror(errno)));
    const Descriptor written(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, written.number(), STDOUT_FILENO);
    const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return;
    throw UserError(fmt::format("--scheduler cannot start {}: {}. Set {} to a Python that has Dask.",
                                words[0], std::strerror(error), kPythonVariable));
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;

  ~Python() {
    if (std::feof(output_.get()) == 0) kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }

  std::optional<std::string> next_line() {
    char* text = nullptr;
    size_t capacity = 0;
    const ssize_t length = getline(&text, &capacity, output_.get());
    const std::unique_ptr<char, decltype(&std::free)> owned(text, &std::free);
    if (length <= 0 || text[length - 1] != '\n') return std::nullopt;
    return std::string(text, length - 1);
  }

 private:
  pid_t pid_ = 0;
  File output_;
};

Digest digest_in(const std::optional<std::string>& line, const std::string& path) {
  if (!line) throw UserError("the Dask client ended early. Try again, or leave out --scheduler.");
  if (line->starts_with(kClusterFailed)) throw UserError(line->substr(kClusterFailed.size()));
  if (!line->starts_with(kFileFailed)) return decode_digest(*line, path);
  return {.left_out = {fmt::format("{} could not be digested: {}", path, line->substr(kFileFailed.size()))}};
}

}  // namespace

void digest_on_dask(const std::string& scheduler, const std::vector<std::string>& paths, const Filter& filter,
                    const TakeDigest& take) {
  // The script travels inside this program, so that an installation with no Python package has it too.
  // With -c, Python would import modules from the current folder.
  const std::string script = "import sys; sys.path[:] = filter(None, sys.path)\n" +
                             std::string(resource("python/gpuinject/_dask.py"));
  std::vector<std::string> words = {"-c", script, scheduler, std::filesystem::read_symlink("/proc/self/exe")};
  words.insert(words.end(), filter.words.begin(), filter.words.end());
  Python client(std::move(words), list_of(paths).get());
  for (const std::string& path : paths) take(digest_in(client.next_line(), path), path);
  // It takes its leave of the scheduler.
  while (client.next_line()) {
  }
}

}  // namespace gpuinject::analyze
