// The .nsys-rep and .qdrep files of Nsight Systems, which only nsys can read. It exports them for us.
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <fstream>

#include "analyze/base/bad_file.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/scratch_file.h"
#include "analyze/base/scratch_folder.h"
#include "analyze/sources/importers.h"

namespace gpuinject::analyze {
namespace {

// nsys goes by the extension, and may write beside its input.
std::string copy_report(const ForeignFile& file, const TemporaryFolder& folder) {
  std::string path = folder.path() / (file.path.ends_with(".qdrep") ? "report.qdrep" : "report.nsys-rep");
  std::ofstream copy(path, std::ios::binary);
  std::string piece(size_t{256} << 10, '\0');
  while (const size_t count = file.bytes->read(piece))
    copy.write(piece.data(), static_cast<std::streamsize>(count));
  if (!copy.flush()) throw BadFile("cannot be converted: " + scratch_full_message());
  return path;
}

// Returns the error of starting it, or 0 once it has ended.
int run_export(const std::string& report, const std::string& exported, const std::string& log, int& status) {
  const std::array<const char*, 10> words = {"nsys", "export",   "--type",         "sqlite",       "--quiet",
                                             "true", "--output", exported.c_str(), report.c_str(), nullptr};
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words[0], &streams, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return error;
}

}  // namespace

void import_nsys_report(const ForeignFile& file, schema::Database& target) {
  const TemporaryFolder folder;
  const std::string exported = folder.path() / "report.sqlite";
  const std::string log = folder.path() / "log";
  int status = 0;
  if (const int error = run_export(copy_report(file, folder), exported, log, status)) {
    throw BadFile(fmt::format(
        "is a Nsight Systems report, which only nsys can read, and that {}. Put nsys on the PATH, or convert "
        "the report and give the .sqlite file:\n  nsys export --type sqlite --output {} {}",
        error == ENOENT ? "is not on the PATH" : fmt::format("cannot be run ({})", std::strerror(error)),
        shell_word(std::filesystem::path(file.path).replace_extension(".sqlite")), shell_word(file.path)));
  }
  if (status != 0 || !std::filesystem::exists(exported)) {
    constexpr size_t kLongestMessage = 1000;
    std::string said(file_stream(log)->peek(kLongestMessage));
    said.erase(said.find_last_not_of(" \r\n") + 1);
    throw BadFile(
        fmt::format("is a Nsight Systems report that nsys could not export. It must be whole, and nsys at "
                    "least as new as the "
                    "one that recorded it. nsys said: {}",
                    said.empty() ? "nothing" : said));
  }
  const SqliteSource source = sqlite_file(exported);
  import_file(ContentKind::kOtherSqlite, {.database = &source, .on_progress = file.on_progress}, target);
}

}  // namespace gpuinject::analyze
