#include "inject/stacks/stack_recorder.h"

namespace gpuinject::inject {

StackRecorder::StackRecorder(StackMode, std::function<int64_t()>) : parts_(nullptr) {}
void StackRecorder::enter() noexcept {}
void StackRecorder::exit(uint32_t, uint32_t, const void*) noexcept {}
void StackRecorder::set_paused(bool) noexcept {}
void StackRecorder::drain(const Destination&) {}
void StackRecorder::drain_all(const Destination&, int) {}
void StackRecorder::stop() noexcept {}

}  // namespace gpuinject::inject
