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
  // Shared by an operator and the autograd node that it makes; negative where there is none.
  static int64_t sequence_number(const TorchCall& call);
  // Only during Start.
  void describe_inputs(const TorchCall& call, schema::Origin& origin) const;

 private:
  struct Callback;

  uint64_t (*add_callback_)(Callback) = nullptr;
  void (*remove_callback_)(uint64_t) = nullptr;
  const char* (*name_)(const TorchCall*) = nullptr;
  std::vector<std::vector<int64_t>> (*input_sizes_)(const TorchCall&, bool) = nullptr;
  std::vector<std::string> (*input_types_)(const TorchCall&) = nullptr;
  std::string (*value_text_)(const void*, bool) = nullptr;
};

}  // namespace gpuinject::inject
