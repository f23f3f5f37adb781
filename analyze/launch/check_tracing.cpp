#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/base/scratch_folder.h"
#include "analyze/launch/library_path.h"
#include "analyze/launch/setup_checks.h"
#include "analyze/launch/trial_run.h"
#include "schema/database.h"

namespace gpuinject::analyze {
namespace {

using Outcome = TrialRun::Outcome;
using Status = SetupCheck::Status;

SetupCheck check_driver(const TrialRun& trial) {
  constexpr int kOldestVersion = 12000;
  const std::string version =
      fmt::format("CUDA {}.{}", trial.driver_version / 1000, trial.driver_version % 1000 / 10);
  if (trial.outcome == Outcome::kNoDriver) {
    return {"driver", Status::kProblem, "There is no NVIDIA driver: " + trial.failure,
            "Install the driver, or start the container with --gpus all. Reading traces needs none."};
  }
  if (trial.outcome == Outcome::kNoGpu) {
    return {"driver", Status::kProblem,
            fmt::format("The driver for {} does not start: {}", version, trial.failure),
            "Check nvidia-smi and CUDA_VISIBLE_DEVICES. On a cluster, run this inside a job that has a GPU."};
  }
  if (trial.driver_version == 0) return {"driver", Status::kSkipped, "The trial run did not get this far."};
  if (trial.driver_version < kOldestVersion) {
    return {"driver", Status::kProblem, "The driver is for " + version, "Install one for CUDA 12 or later."};
  }
  return {"driver", Status::kOk, "For " + version};
}

std::string first_text(schema::Database& trace, std::string_view sql) {
  schema::Statement query(trace, sql);
  return query.step() ? std::string(query.text(0)) : "";
}

std::vector<SetupCheck> check_trace(const std::filesystem::path& path) {
  schema::Database trace(path, SQLITE_OPEN_READWRITE);
  const std::string note = first_text(trace, "SELECT message FROM notes");
  if (trace.query_integer("SELECT count(duration_ns) FROM kernels") != 1) {
    // The tracer's notes are one sentence for the cause and then the remedy.
    const size_t cut = note.find(". ");
    return {{"cupti", Status::kProblem,
             note.empty() ? "CUPTI reported no kernel." : "In a trial, " + note.substr(0, cut),
             cut != std::string::npos ? note.substr(cut + 2) : "Point GPUINJECT_CUPTI at a newer libcupti."}};
  }
  return {
      {"cupti", Status::kOk,
       fmt::format("{}, version {}. A program that brings its own uses that.",
                   first_text(trace, "SELECT value FROM raw_fact WHERE kind = 'library' AND name = 'cupti'"),
                   trace.query_integer("SELECT cupti_version FROM processes"))},
      {"trial", note.empty() ? Status::kOk : Status::kWarning,
       "Traced a kernel on " + first_text(trace, "SELECT name FROM devices ORDER BY device"), note}};
}

std::vector<SetupCheck> check_trial(const TrialRun& trial, const std::filesystem::path& trace) {
  if (trial.outcome == Outcome::kFailed) {
    return {{"trial", Status::kProblem, "A trial kernel did not run: " + trial.failure,
             "Check that the GPU is free and that a CUDA program runs without the tracer. If one does, point "
             "GPUINJECT_CUPTI at a CUPTI that suits the driver."}};
  }
  if (!std::filesystem::exists(trace)) {
    return {{"trial", Status::kProblem, "A trial kernel ran, but no trace was written.",
             "Check that libcuda.so.1 is NVIDIA's own, and that TMPDIR has room."}};
  }
  return check_trace(trace);
}

}  // namespace

std::vector<SetupCheck> check_tracing() {
  SetupCheck library{"library", Status::kOk};
  try {
    library.finding = tracer_library_path();
  } catch (const UserError& error) {
    library = {"library", Status::kProblem, "The tracer is missing.", error.what()};
  }
  const TemporaryFolder folder;
  const std::filesystem::path trace = folder.path() / "trial.db";
  const TrialRun trial = run_trial(library.status == Status::kOk ? library.finding : "", trace);
  if (!trial.library_failure.empty()) {
    library = {"library", Status::kProblem, "The tracer cannot be loaded: " + trial.library_failure,
               "Build it on this machine, or on one with an older C library."};
  }
  std::vector<SetupCheck> checks{library, check_driver(trial)};
  if (checks[0].status == Status::kProblem || checks[1].status == Status::kProblem) {
    checks.push_back({"cupti", Status::kSkipped, "It is tried once the library and the driver work."});
    return checks;
  }
  for (SetupCheck& check : check_trial(trial, trace)) checks.push_back(std::move(check));
  return checks;
}

}  // namespace gpuinject::analyze
