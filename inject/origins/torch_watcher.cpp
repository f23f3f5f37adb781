#include "inject/origins/torch_watcher.h"

#include <pthread.h>

#include "inject/origins/torch_allocator.h"
#include "inject/store/recorder.h"
#include "inject/support/guest.h"
#include "inject/support/per_thread.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kMostPairs = 100'000;
constexpr int64_t kLongestIntervalNs = 60 * kSecond;
constexpr int64_t kMostCostWithoutLaunchNs = 10 * kMillisecond;
// A run of a hook that seems longer was preempted, or waited for the GIL.
constexpr int64_t kLongestHookNs = 200'000;

// Null in the child of a fork, which keeps PyTorch's observers, and perhaps a lock that is held.
std::atomic<TorchWatcher*> torch_watcher{nullptr};

uint64_t identity_of(const Origin& origin, const void* kernel) {
  const std::hash<std::string> hash;
  return schema::IntegersHash{}(
      std::array{static_cast<int64_t>(hash(origin.operator_name) ^ hash(origin.backward) * 31),
                 static_cast<int64_t>(hash(origin.module)), reinterpret_cast<int64_t>(origin.stack.get()),
                 reinterpret_cast<int64_t>(kernel)});
}

}  // namespace

TorchWatcher::TorchWatcher(Tracer& tracer, OriginLog& log, TorchLibrary library, StackRecorder* stacks)
    : tracer_(tracer),
      log_(log),
      observer_{.library = library, .python = find_python(), .stacks = stacks},
      // A trace that keeps only its end needs a window in that.
      sampler_(std::min(kLongestIntervalNs, tracer.settings.keep_last_ns.value_or(INT64_MAX) / 2)) {
  if (observer_.python) observer_.modules.emplace(*observer_.python);
}

TorchWatcher* TorchWatcher::start(Tracer& tracer, OriginLog& log, StackRecorder* stacks) {
  const std::optional<TorchLibrary> library = TorchLibrary::find();
  if (!library) return nullptr;
  torch_watcher = new TorchWatcher(tracer, log, *library, stacks);
  pthread_atfork(nullptr, nullptr, [] { torch_watcher = nullptr; });
  if (!listen_to_torch_allocator(on_tensor, tracer.settings.tensors) && tracer.settings.tensors) {
    tracer.queue.note(
        "no_tensors",
        "tensors are not recorded, because this PyTorch has no CUDA allocator that reports them. "
        "Use one of its usual builds for CUDA.");
  }
  return torch_watcher;
}

std::unique_ptr<char> TorchWatcher::on_start(const TorchCall& call) {
  if (TorchWatcher* watcher = torch_watcher) {
    guarded([&] {
      const int64_t start_ns = steady_ns();
      per_thread<TorchThread>(watcher->observer_).start(call);
      watcher->cost_ns_.fetch_add(std::min(steady_ns() - start_ns, kLongestHookNs),
                                  std::memory_order_relaxed);
    });
  }
  return nullptr;
}

void TorchWatcher::on_end(const TorchCall& call, void*) {
  if (TorchWatcher* watcher = torch_watcher)
    guarded([&] { per_thread<TorchThread>(watcher->observer_).end(call); });
}

// What Python frees as it shuts down was live when the program ended.
void TorchWatcher::on_tensor(const schema::Tensor& tensor) {
  TorchWatcher* watcher = torch_watcher;
  if (watcher == nullptr || !watcher->recording_) return;
  TorchObserver& observer = watcher->observer_;
  if (observer.python && observer.python->is_finalizing() != 0) return;
  guarded([&] {
    Origin origin;
    const bool is_known =
        tensor.bytes > 0 && watcher->observing_ && per_thread<TorchThread>(observer).describe(origin);
    // Sizes would make every tensor's origin a new one.
    origin.shapes = origin.arguments = "";
    watcher->log_.add(tensor, is_known ? std::make_shared<Origin>(std::move(origin)) : nullptr);
  });
}

void TorchWatcher::update() {
  const schema::Settings& settings = tracer_.settings;
  const bool wanted =
      captures_ > 0 ||
      (recording_ && (sampling_ || settings.tensors || settings.operators == schema::Operators::kAll));
  if (wanted == observing_) return;
  if (wanted) {
    ++observer_.window;
    cost_at_launch_ns_ = 0;
    opened_unix_ns_ = unix_ns();
    handle_ = observer_.library.add_observer(on_start, on_end);
    observing_ = true;
    return;
  }
  observing_ = sampling_ = false;
  observer_.library.remove_observer(handle_);
  observer_.forward_sites.clear();
  account();
}

void TorchWatcher::account() {
  const int64_t origin = tracer_.origin_unix_ns;
  const int64_t start_ns = std::exchange(opened_unix_ns_, unix_ns()) - origin;
  const schema::TracerCost cost{Recorder::kProcess,  start_ns, opened_unix_ns_ - origin,
                                "operators",         {},       std::exchange(launches_, 0),
                                cost_ns_.exchange(0)};
  sampler_.closed(steady_ns(), cost.total_ns);
  if (recording_) tracer_.queue.post([cost](Recorder& recorder) { recorder.writer().add(cost); });
}

void TorchWatcher::set_recording(bool on) {
  const std::lock_guard lock(mutex_);
  if (observing_) account();
  recording_ = on;
  sampling_ = on && sampler_.can_afford(steady_ns());
  update();
}

void TorchWatcher::change_captures(int change) {
  const std::lock_guard lock(mutex_);
  captures_ = std::max(captures_ + change, 0);
  update();
}

void TorchWatcher::tick(bool last) {
  const std::lock_guard lock(mutex_);
  if (last) return observing_ ? account() : void();
  const int64_t cost_ns = cost_ns_;
  // Operators that launch nothing, as in a compilation, would use up the allowance.
  if (sampling_ && cost_ns - cost_at_launch_ns_ > kMostCostWithoutLaunchNs) sampling_ = false;
  if (!observing_ && recording_) sampling_ = sampler_.is_due(steady_ns());
  update();
}

void TorchWatcher::notice(uint64_t pair) {
  std::atomic<uint64_t>& recent = recent_pairs_[(pair >> 32) % recent_pairs_.size()];
  if (recent.load(std::memory_order_relaxed) == pair) return;
  const std::lock_guard lock(mutex_);
  if (pairs_.contains(pair)) return recent.store(pair, std::memory_order_relaxed);
  if (!sampler_.can_afford(steady_ns())) return;
  // This launch comes too early for the window. If it is rare, it would open a new one each time.
  pairs_.insert(pair);
  sampling_ = true;
  update();
}

bool TorchWatcher::describe(const void* kernel, Origin& origin) {
  // An autotuner runs each kernel before the program does, but not in the program's order.
  static thread_local int64_t earlier_kernel = 0;
  const auto number = reinterpret_cast<int64_t>(kernel);
  const uint64_t pair = schema::IntegersHash{}(std::array{std::exchange(earlier_kernel, number), number});
  if (!observing_.load(std::memory_order_relaxed)) {
    notice(pair);
    return false;
  }
  const int64_t start_ns = steady_ns();
  TorchThread& thread = per_thread<TorchThread>(observer_);
  const bool is_known = thread.describe(origin);
  const int64_t cost_ns = cost_ns_ += std::min(steady_ns() - start_ns, kLongestHookNs);

  // A thread that runs no operators, as in a program that also uses CuPy, has nothing more to show.
  const bool is_final = is_known || !thread.has_run_operators();
  const std::lock_guard lock(mutex_);
  ++launches_;
  cost_at_launch_ns_ = cost_ns;
  if (pairs_.size() >= kMostPairs) pairs_.clear();
  if (is_final) pairs_.insert(pair);
  if (sampling_)
    sampling_ =
        sampler_.wants_more(is_final ? std::optional(identity_of(origin, kernel)) : std::nullopt, cost_ns);
  update();
  return is_known;
}

}  // namespace gpuinject::inject
