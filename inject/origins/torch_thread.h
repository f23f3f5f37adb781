// The PyTorch operators that one thread is in, and the module and the line that called them.
#pragma once

#include <array>
#include <optional>

#include "inject/origins/module_paths.h"
#include "inject/origins/origin_log.h"
#include "inject/origins/torch_library.h"
#include "inject/stacks/python_reader.h"
#include "inject/stacks/stack_recorder.h"

namespace gpuinject::inject {

struct CallSite {
  std::string module;
  std::shared_ptr<Stack> stack;
};
using SitePointer = std::shared_ptr<const CallSite>;

// Where the latest operators were called, for the threads that run their backward nodes.
class ForwardSites {
 public:
  void add(TorchLibrary::Sequence sequence, SitePointer site);
  SitePointer find(TorchLibrary::Sequence sequence);
  void clear();

 private:
  static constexpr size_t kSlots = size_t{1} << 16;
  static size_t slot_of(TorchLibrary::Sequence sequence);

  std::mutex mutex_;
  std::unordered_map<size_t, std::pair<TorchLibrary::Sequence, SitePointer>> slots_;
};

// What all threads share.
struct TorchObserver {
  TorchLibrary library;
  std::optional<PythonRuntime> python;
  std::optional<ModulePaths> modules;
  StackRecorder* stacks = nullptr;
  ForwardSites forward_sites;
  std::atomic<int64_t> window{0};  // counts the windows in which operators were observed
};

class TorchThread {
 public:
  explicit TorchThread(TorchObserver& observer);

  void start(const TorchCall& call);
  void end(const TorchCall& call);
  // False where the observer came too late to tell: inside an operator, or after the forward pass. It never
  // takes the GIL, since its caller may hold a library's lock.
  bool describe(Origin& origin);
  bool has_run_operators() const { return saw_start_; }

 private:
  struct Call {
    const TorchCall* call = nullptr;
    schema::Origin origin;
    SitePointer site;
  };

  void enter_window();
  SitePointer site_here(bool may_take_gil);
  SitePointer site_inside(const Call* call, bool may_take_gil);
  bool has_python_frames();

  TorchObserver& observer_;
  std::optional<PythonReader> python_;
  int64_t window_ = -1;
  bool saw_start_ = false;
  bool python_is_readable_ = false;
  std::vector<Call> calls_;
  SitePointer last_backward_site_;
  // By where the frames stand. Code can be freed, so they last for one window.
  std::unordered_map<uint64_t, std::shared_ptr<Stack>> stacks_;
  std::unordered_map<uint64_t, SitePointer> sites_;
  std::vector<uintptr_t> module_calls_;
};

}  // namespace gpuinject::inject
