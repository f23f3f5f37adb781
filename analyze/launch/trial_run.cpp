#include "analyze/launch/trial_run.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "schema/environment.h"
#include "schema/settings.h"

namespace gpuinject::analyze {
namespace {

using Outcome = TrialRun::Outcome;

constexpr unsigned kPatienceSeconds = 60;
constexpr const char* kEmptyKernel =
    ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry trial() { ret; }\n";

// The analyzer builds without CUDA's headers, so the driver's handles are plain pointers here.
class Driver {
 public:
  explicit Driver(void* library) : library_(library) {}

  // Does nothing after a call that failed.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) {
    if (!failure_.empty()) return;
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    const int result = function != nullptr ? function(arguments...) : -1;
    if (result == 0) return;
    const char* text = "an error";
    auto* describe = reinterpret_cast<int (*)(int, const char**)>(dlsym(library_, "cuGetErrorString"));
    if (describe != nullptr && describe(result, &text) != 0) text = "an error";
    failure_ = fmt::format("{} gave {} ({})", name, text, result);
  }
  const std::string& failure() const { return failure_; }

 private:
  void* library_;
  std::string failure_;
};

void launch_empty_kernel(Driver& driver) {
  int device = 0;
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  driver.call("cuDeviceGet", &device, 0);
  driver.call("cuDevicePrimaryCtxRetain", &context, device);
  driver.call("cuCtxSetCurrent", context);
  driver.call("cuModuleLoadData", &module, kEmptyKernel);
  driver.call("cuModuleGetFunction", &kernel, module, static_cast<const char*>("trial"));
  driver.call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr, nullptr, nullptr);
  driver.call("cuCtxSynchronize");
}

TrialRun try_in_this_process(const std::string& library) {
  TrialRun trial;
  if (!library.empty() && dlopen(library.c_str(), RTLD_NOW) == nullptr) trial.library_failure = dlerror();
  void* loaded = dlopen("libcuda.so.1", RTLD_LAZY);
  if (loaded == nullptr) return {Outcome::kNoDriver, dlerror(), trial.library_failure};
  Driver driver(loaded);
  driver.call("cuDriverGetVersion", &trial.driver_version);
  driver.call("cuInit", 0U);
  const bool has_gpu = driver.failure().empty();
  launch_empty_kernel(driver);
  trial.failure = driver.failure();
  trial.outcome = !has_gpu ? Outcome::kNoGpu : trial.failure.empty() ? Outcome::kRan : Outcome::kFailed;
  return trial;
}

// Of the user's settings only the choice of CUPTI applies; a capture setting would leave the trace empty.
void prepare_child(const std::string& library, const std::filesystem::path& trace) {
  const std::string cupti = schema::variable(schema::kCuptiVariable);
  for (const schema::Setting& setting : schema::all_settings()) unsetenv(setting.variable);
  unsetenv(schema::kManifestVariable);
  setenv(schema::kCuptiVariable, cupti.c_str(), 1);
  setenv(schema::kOutputVariable, trace.c_str(), 1);
  library.empty() ? unsetenv(schema::kCudaInjectionVariable)
                  : setenv(schema::kCudaInjectionVariable, library.c_str(), 1);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);  // the tracer's messages are in the trace too
  alarm(kPatienceSeconds);
}

}  // namespace

TrialRun run_trial(const std::string& library, const std::filesystem::path& trace) {
  const std::filesystem::path answer = trace.parent_path() / "answer";
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    prepare_child(library, trace);
    const TrialRun trial = try_in_this_process(library);
    std::ofstream(answer) << static_cast<int>(trial.outcome) << ' ' << trial.driver_version << '\n'
                          << trial.failure << '\n'
                          << trial.library_failure << '\n';
    std::exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return {.failure = std::strerror(errno)};
  if (WIFSIGNALED(status)) {
    return {.failure = WTERMSIG(status) == SIGALRM ? "it hung"
                                                   : fmt::format("it died: {}", strsignal(WTERMSIG(status)))};
  }
  TrialRun trial{.failure = "it gave no answer"};
  int outcome = 0;
  if (std::ifstream lines(answer); lines >> outcome >> trial.driver_version) {
    trial.outcome = static_cast<Outcome>(outcome);
    std::getline(std::getline(lines.ignore(), trial.failure), trial.library_failure);
  }
  return trial;
}

}  // namespace gpuinject::analyze
