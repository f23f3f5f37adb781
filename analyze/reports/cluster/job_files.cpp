#include "analyze/reports/cluster/job_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "analyze/base/error.h"
#include "analyze/base/parallel.h"
#include "analyze/base/progress.h"
#include "analyze/reports/cluster/digest_file.h"
#include "analyze/reports/cluster/make_digest.h"
#include "analyze/sources/trace_files.h"
#include "schema/liveness.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;

JobFiles files_of_run(const fs::path& path) {
  const TraceFiles run = open_trace_files(path);
  JobFiles job{.unreadable = run.unreadable, .notices = run.notices};
  for (const auto& file : run.files) job.paths.push_back(file->path());
  return job;
}

bool is_traced_run(const fs::path& file) { return !schema::run_id_of(file).value_or("").empty(); }

JobFiles files_in_folder(const fs::path& folder) {
  std::vector<std::string> traces, digests;
  bool has_traced_run = false;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& file = entry->path();
    std::error_code ignored;
    if (file.filename().string().starts_with('.') || !entry->is_regular_file(ignored)) continue;
    has_traced_run = has_traced_run || is_traced_run(file);
    if (is_digest_file(file)) {
      digests.push_back(file);
    } else if (is_named_like_trace(file)) {
      traces.push_back(file);
    }
  }
  if (error) throw UserError(fmt::format("cannot list the folder {}: {}.", folder.string(), error.message()));
  std::sort(traces.begin(), traces.end());
  std::sort(digests.begin(), digests.end());
  JobFiles job = has_traced_run ? files_of_run(folder) : JobFiles{.paths = traces};
  job.paths.insert(job.paths.begin(), digests.begin(), digests.end());
  return job;
}

}  // namespace

JobFiles list_job_files(const std::string& path) {
  const fs::path absolute = fs::absolute(path);
  std::error_code ignored;
  if (fs::is_directory(absolute, ignored)) return files_in_folder(absolute);
  if (fs::is_regular_file(absolute, ignored) && is_traced_run(absolute)) return files_of_run(absolute);
  return {.paths = {absolute}};
}

void digest_on_threads(const std::vector<std::string>& paths, const Filter& filter, const TakeDigest& take) {
  // Only so many digests wait for their turn to be added.
  constexpr size_t kBatch = 64;
  for (size_t first = 0; first < paths.size(); first += kBatch) {
    std::vector<Digest> batch(std::min(kBatch, paths.size() - first));
    parallel_for(batch.size(),
                 [&](size_t index) { batch[index] = digest_of_file(paths[first + index], filter); });
    for (size_t index = 0; index < batch.size(); ++index) take(std::move(batch[index]), paths[first + index]);
  }
}

Digest digest_job(const JobFiles& files, const Filter& filter, const Digester& digester) {
  DigestSum sum;
  sum.add({.left_out = files.unreadable}, "");
  Progress progress("Digesting the files", std::ssize(files.paths));
  digester(files.paths, filter, [&](Digest digest, const std::string& path) {
    sum.add(std::move(digest), path);
    progress.advance(1);
  });
  return std::move(sum).take();
}

void require_ranks(const Digest& digest, const std::string& path) {
  constexpr size_t kMostListed = 10;
  if (!digest.ranks.empty()) return;
  if (digest.left_out.size() == 1) throw UserError(digest.left_out[0]);
  std::string message =
      digest.left_out.empty()
          ? fmt::format("{} holds no trace or digest. Name the folder with the job's files.", path)
          : fmt::format("every file in {} was left out:", path);
  for (size_t index = 0; index < std::min(digest.left_out.size(), kMostListed); ++index) {
    message += "\n" + digest.left_out[index];
  }
  if (digest.left_out.size() > kMostListed) {
    message += fmt::format("\nand {} more.", digest.left_out.size() - kMostListed);
  }
  throw UserError(message);
}

}  // namespace gpuinject::analyze
