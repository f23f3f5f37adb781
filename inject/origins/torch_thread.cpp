#include "inject/origins/torch_thread.h"

#include <algorithm>

namespace gpuinject::inject {
namespace {

constexpr std::string_view kBackwardPrefix = "autograd::engine::evaluate_function: ";
constexpr size_t kMostSites = 20'000;
constexpr size_t kDeepestCall = 256;

bool calls_module(std::string_view function) {
  return function.ends_with("_wrapped_call_impl") ||
         (function.ends_with(".forward") && !function.ends_with("<locals>.forward"));
}

PythonThread this_python_thread(const PythonRuntime& python) {
  return {reinterpret_cast<uintptr_t>(python.is_finalizing() != 0 ? nullptr : python.this_thread_state()),
          pthread_self()};
}

}  // namespace

size_t ForwardSites::slot_of(TorchLibrary::Sequence sequence) {
  constexpr uint64_t kOddStride = 40'503;
  return (sequence.thread * kOddStride + sequence.number) % kSlots;
}

void ForwardSites::add(TorchLibrary::Sequence sequence, SitePointer site) {
  const std::lock_guard lock(mutex_);
  slots_[slot_of(sequence)] = {sequence, std::move(site)};
}

SitePointer ForwardSites::find(TorchLibrary::Sequence sequence) {
  const std::lock_guard lock(mutex_);
  const auto found = slots_.find(slot_of(sequence));
  return found != slots_.end() && found->second.first == sequence ? found->second.second : nullptr;
}

void ForwardSites::clear() {
  const std::lock_guard lock(mutex_);
  slots_.clear();
}

TorchThread::TorchThread(TorchObserver& observer) : observer_(observer) {
  if (observer.python) python_.emplace(*observer.python);
}

void TorchThread::enter_window() {
  const int64_t window = observer_.window.load(std::memory_order_relaxed);
  if (window_ == window && sites_.size() < kMostSites) return;
  stacks_.clear();
  sites_.clear();
  if (std::exchange(window_, window) == window) return;
  saw_start_ = false;
  last_backward_site_ = nullptr;
}

// An odd build may have another layout, so frames are read directly only after a checked read has worked.
bool TorchThread::has_python_frames() {
  if (!python_) return false;
  const PythonThread thread = this_python_thread(*observer_.python);
  if (python_is_readable_ || thread.state == 0) return python_is_readable_ && python_->position(thread) != 0;
  PythonStack stack;
  python_->read(thread, Access::kChecked, stack);
  return python_is_readable_ = !stack.empty();
}

SitePointer TorchThread::site_here(bool may_take_gil) {
  static const SitePointer nowhere = std::make_shared<CallSite>();
  if (!has_python_frames()) return nowhere;
  const PythonThread thread = this_python_thread(*observer_.python);
  const uint64_t position = python_->whole_position(thread, calls_module, module_calls_);
  uint64_t key = position;
  for (const uintptr_t module : module_calls_) key = key * 1000003 + module;
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;

  std::shared_ptr<Stack>& stack = stacks_[position];
  if (!stack && observer_.stacks != nullptr) {
    PythonStack frames;
    python_->read(thread, Access::kDirect, frames);
    stack = observer_.stacks->keep(frames);
  }
  const std::optional<std::string> module = observer_.modules->path_of(module_calls_, may_take_gil);
  SitePointer site = std::make_shared<CallSite>(CallSite{module.value_or(""), stack});
  return module ? sites_[key] = site : site;
}

// PyTorch's own operators run no Python, while compiled code and autograd functions launch from many lines.
SitePointer TorchThread::site_inside(const Call* call, bool may_take_gil) {
  if (call != nullptr && call->origin.operator_name.starts_with("aten::")) return call->site;
  SitePointer here = site_here(may_take_gil);
  // A checkpoint runs modules again inside the backward pass.
  return call != nullptr && !call->origin.backward.empty() && here->module.empty() ? call->site : here;
}

void TorchThread::start(const TorchCall& call) {
  enter_window();
  saw_start_ = true;
  // An operator that ends on another thread stays here.
  if (calls_.size() == kDeepestCall) calls_.clear();
  const std::string_view name = observer_.library.name(call);
  Call* outer = calls_.empty() ? nullptr : &calls_.back();
  Call opened{&call, {.operator_name = std::string(name)}};
  if (name.starts_with(kBackwardPrefix)) {
    opened.origin.operator_name = opened.origin.backward = name.substr(kBackwardPrefix.size());
  } else if (outer != nullptr && name == outer->origin.backward) {
    // The node itself. One with no number accumulates a gradient, straight after the node that computed it.
    const TorchLibrary::Sequence sequence = TorchLibrary::sequence_of_node(call);
    if (sequence.number >= 0) last_backward_site_ = observer_.forward_sites.find(sequence);
    opened.origin.backward = name;
    opened.site = outer->site = last_backward_site_;
  } else {
    observer_.library.describe_inputs(call, opened.origin);
    if (outer != nullptr) opened.origin.backward = outer->origin.backward;
    opened.site = site_inside(outer, true);
    const TorchLibrary::Sequence sequence = observer_.library.sequence_of_operator(call);
    if (sequence.number >= 0 && opened.site) observer_.forward_sites.add(sequence, opened.site);
  }
  calls_.push_back(std::move(opened));
}

void TorchThread::end(const TorchCall& call) {
  const auto found =
      std::find_if(calls_.rbegin(), calls_.rend(), [&](const Call& open) { return open.call == &call; });
  if (found != calls_.rend()) calls_.erase(std::prev(found.base()), calls_.end());
}

bool TorchThread::describe(Origin& origin) {
  enter_window();
  const Call* call = calls_.empty() ? nullptr : &calls_.back();
  const bool is_backward = call != nullptr && !call->origin.backward.empty();
  // A thread with no Python frames is one of autograd's, in a node that began before the window.
  if (!saw_start_ || (!is_backward && python_ && !has_python_frames())) return false;
  const SitePointer site = site_inside(call, false);
  if (!site) return false;
  if (call != nullptr) static_cast<schema::Origin&>(origin) = call->origin;
  origin.module = site->module;
  origin.stack = site->stack;
  return true;
}

}  // namespace gpuinject::inject
