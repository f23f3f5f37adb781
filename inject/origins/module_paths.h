// The paths of torch.nn.Modules within their model, such as transformer.h.3.mlp.c_fc.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "inject/stacks/python_runtime.h"

namespace gpuinject::inject {

// It takes the GIL once for each model, to walk its tree, and runs no Python code.
class ModulePaths {
 public:
  explicit ModulePaths(const PythonRuntime& python) : python_(python) {}

  // `calls` are the objects whose __call__ or forward the calling thread is in, the innermost first. Empty if
  // none is a module, and nothing if only the GIL would tell.
  std::optional<std::string> path_of(std::span<const uintptr_t> calls, bool may_take_gil);

 private:
  struct Member {
    uintptr_t type;
    std::string path;
  };
  struct Model {
    std::string class_name;
    std::unordered_map<uintptr_t, Member> members;
  };

  void learn(uintptr_t object);
  std::optional<bool> is_module(uintptr_t object);
  std::string look_up(std::span<const uintptr_t> modules);

  const PythonRuntime& python_;
  std::mutex mutex_;  // never held while waiting for the GIL
  std::unordered_map<uintptr_t, bool> module_types_;
  std::unordered_map<uintptr_t, Model> models_;
};

}  // namespace gpuinject::inject
