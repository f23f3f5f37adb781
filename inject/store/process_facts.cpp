#include "inject/store/process_facts.h"

#include <unistd.h>

#include <algorithm>

#include "inject/cupti/enums.h"
#include "schema/environment.h"
#include "schema/secrets.h"

namespace gpuinject::inject {
namespace {

constexpr const char* kUsefulVariables[] = {"CUDA_VISIBLE_DEVICES",
                                            "CUDA_DEVICE_ORDER",
                                            "CUDA_LAUNCH_BLOCKING",
                                            "CUDA_MODULE_LOADING",
                                            "CUDA_DEVICE_MAX_CONNECTIONS",
                                            "CUDA_CACHE_DISABLE",
                                            "CUDA_FORCE_PTX_JIT",
                                            "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
                                            "PYTORCH_CUDA_ALLOC_CONF",
                                            "PYTORCH_ALLOC_CONF",
                                            "PYTORCH_NO_CUDA_MEMORY_CACHING",
                                            "XLA_PYTHON_CLIENT_ALLOCATOR",
                                            "OMP_NUM_THREADS",
                                            "RANK",
                                            "LOCAL_RANK",
                                            "WORLD_SIZE",
                                            "OMPI_COMM_WORLD_RANK",
                                            "OMPI_COMM_WORLD_SIZE",
                                            "PMI_RANK",
                                            "PMI_SIZE",
                                            "SLURM_JOB_ID",
                                            "SLURM_PROCID",
                                            "SLURM_NTASKS"};

std::string command_line() {
  constexpr size_t kLongest = 4096;
  const std::string bytes = schema::read_small_file("/proc/self/cmdline");
  std::vector<std::string_view> words;
  for (std::string_view rest(bytes.data(), bytes.find_last_not_of('\0') + 1); !rest.empty();) {
    words.push_back(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(std::min(words.back().size() + 1, rest.size()));
  }
  return schema::masked_command(words).substr(0, kLongest);
}

}  // namespace

schema::Process describe_this_process(const Cupti& cupti) {
  return {.pid = getpid(),
          .parent_pid = getppid(),
          .host = schema::host_name(),
          .command = command_line(),
          .rank = schema::launcher_rank().value_or(schema::kUnknown),
          .source = "gpuinject",
          .driver_version = unless_zero(cupti.driver_version),
          .cupti_version = unless_zero(cupti.version),
          .start_ns = 0,
          .end_ns = 0};
}

std::vector<std::pair<std::string, std::string>> useful_variables() {
  std::vector<std::pair<std::string, std::string>> variables;
  const auto add = [&](const char* name) {
    if (const char* value = std::getenv(name)) variables.emplace_back(name, value);
  };
  for (const schema::Setting& setting : schema::all_settings()) add(setting.variable);
  for (const char* name : kUsefulVariables) add(name);
  return variables;
}

}  // namespace gpuinject::inject
