// PyTorch's interface for observing operators, at::addGlobalCallback, bound at run time.
//
// Its Python interfaces would not do: emit_nvtx is for one thread, gives no types and makes torch.profiler
// fail; a dispatch mode changes which kernels run; and hooks on modules change what torch.compile makes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "schema/origin_writer.h"

namespace gpuinject::inject {

// An at::RecordFunction: one call of an operator, or one node of a backward pass.
struct TorchCall;

class TorchLibrary {
 public:
  // PyTorch destroys what Start returns; it is always empty.
  using Start = std::unique_ptr<char> (*)(const TorchCall&);
  using End = void (*)(const TorchCall&, void*);

  // Nothing if the program has not loaded PyTorch. Throws if it is one whose layout is not known.
  static std::optional<TorchLibrary> find();

  // For all threads. An operator that has started gets its End also after the observer is removed.
  uint64_t add_observer(Start start, End end) const;
  void remove_observer(uint64_t handle) const { remove_callback_(handle); }

  const char* name(const TorchCall& call) const { return name_(&call); }
  // Each thread counts for itself.
  struct Sequence {
    uint64_t thread = 0;
    int64_t number = -1;  // negative where there is none

    bool operator==(const Sequence&) const = default;
  };
  // Shared by an operator and the autograd node that it makes. Only for an operator of this thread.
  Sequence sequence_of_operator(const TorchCall& call) const;
  static Sequence sequence_of_node(const TorchCall& call);
  // Only during Start.
  void describe_inputs(const TorchCall& call, schema::Origin& origin) const;

 private:
  struct Callback;
  struct Sizes {
    const int64_t* first;
    size_t count;
  };

  std::optional<std::span<const int64_t>> sizes_of(const char* tensor) const;

  uint64_t (*add_callback_)(Callback) = nullptr;
  void (*remove_callback_)(uint64_t) = nullptr;
  const char* (*name_)(const TorchCall*) = nullptr;
  uint64_t (*this_thread_)() = nullptr;
  void* const* plain_tensor_methods_ = nullptr;  // the virtual table of c10::TensorImpl
  bool (*is_python_subclass_)(const void* tensor) = nullptr;
  Sizes (*symbolic_sizes_)(const void* implementation) = nullptr;
  std::vector<std::string> (*input_types_)(const TorchCall&) = nullptr;
  std::string (*value_text_)(const void*, bool) = nullptr;
};

}  // namespace gpuinject::inject
