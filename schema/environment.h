// What a process can learn about itself, its machine and the job that it belongs to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuinject::schema {

inline constexpr const char* kRunVariable = "GPUINJECT_RUN";
inline constexpr const char* kCudaInjectionVariable = "CUDA_INJECTION64_PATH";
inline constexpr const char* kNvtxInjectionVariable = "NVTX_INJECTION64_PATH";

// Empty where it is not set.
std::string variable(const char* name);
std::optional<int64_t> parse_integer(std::string_view text);
std::string host_name();
// Empty where it cannot be read.
std::string read_small_file(const std::string& path);
// Whether other machines may have the folder mounted.
bool is_on_network(const std::string& folder);

// The process's rank in a distributed job.
std::optional<int64_t> launcher_rank();

struct RunKey {
  std::string text;
  // Otherwise later runs can have the same key, and only processes whose lives overlap form a run.
  bool is_unique = false;
};

// The job of torchrun, MPI or Slurm that started this process.
std::optional<RunKey> launcher_run_key();
// GPUINJECT_RUN, else the launcher's job, else the process group.
RunKey run_key();
// A name that no other run has.
std::string new_run_name();

}  // namespace gpuinject::schema
