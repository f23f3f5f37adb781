// What the known libraries tell about one trace: its kernels, what its stacks and ranges are doing, and
// advice.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "analyze/analysis/knowledge/kernel_facts.h"

namespace gpuinject::analyze {

Activities activities_of(const schema::Frame& frame);

class ProgramFacts {
 public:
  explicit ProgramFacts(const Trace& trace);

  const KernelFacts& of(const Operation& operation) const { return kernels_[operation.name]; }
  const KernelFacts& of_kernel(Index name) const { return kernels_[name]; }
  // These give bits of Activity. A stack has those of all its frames, and may be kNone.
  Activities of_frame(Index frame) const { return frames_[frame].activities; }
  Activities of_stack(Index stack) const { return stack == kNone ? 0 : stacks_[stack].activities; }
  Activities of_range(Index name) const { return ranges_[name]; }
  bool has_kernel_with(Role role) const { return std::ranges::count(kernels_, role, &KernelFacts::role) > 0; }
  bool has_frame_with(Activities any) const { return (in_any_frame_ & any) != 0; }
  bool has_range_with(Activities any) const { return (in_any_range_ & any) != 0; }
  bool is_in_library(Index frame) const { return frames_[frame].libraries != 0; }
  // The library in the trace that keeps the GPU's memory in a cache, or null.
  const Library* memory_cache() const { return memory_cache_; }

  // In the terms of the libraries on `stack`, else of those in the trace, else of plain CUDA. Of `topics`,
  // the first that such a library knows is taken.
  std::string advice(std::initializer_list<std::string_view> topics, Index stack) const;

 private:
  struct StackFacts {
    Activities activities = 0;
    uint32_t libraries = 0;  // a bit for each
  };

  std::vector<KernelFacts> kernels_;
  std::vector<StackFacts> frames_;
  std::vector<StackFacts> stacks_;
  std::vector<Activities> ranges_;
  Activities in_any_frame_ = 0;
  Activities in_any_range_ = 0;
  uint32_t libraries_of_kernels_ = 0;
  uint32_t libraries_of_frames_ = 0;
  const Library* memory_cache_ = nullptr;
};

}  // namespace gpuinject::analyze
