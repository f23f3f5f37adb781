#include "inject/nvtx/annotations.h"

#include <pthread.h>

#include <atomic>
#include <map>
#include <set>

#include "inject/session.h"
#include "inject/store/recorder.h"
#include "inject/support/guest.h"
#include "inject/tracer.h"

namespace gpuinject::inject::nvtx {
namespace {

using Type = NvtxEvent::Type;

// Set in the id of a range that holds the capture open.
constexpr uint64_t kCapturingRange = uint64_t{1} << 61;

struct ThreadState {
  Tracer* tracer;
  std::shared_ptr<ThreadLog> log;
  std::map<Domain, std::vector<bool>> pushes_that_capture;  // kept only where a range starts the capture
  OpenRanges open_ranges;
};

thread_local ThreadState* thread_state = nullptr;

// A key, because a thread_local object would be destroyed before the program's exit handlers have run.
void free_at_thread_exit(ThreadState* state) {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* ended) {
      const std::unique_ptr<ThreadState> owned(static_cast<ThreadState*>(ended));
      guarded([&] {
        if (owned->tracer == Tracer::get()) owned->log->hand_over();
      });
      thread_state = nullptr;
    });
    return made;
  }();
  pthread_setspecific(key, state);
}

// Null where nothing is traced.
ThreadState* this_thread() {
  Tracer* tracer = Tracer::get();
  if (tracer == nullptr || tracer->queue.is_closed()) return nullptr;
  if (thread_state == nullptr || thread_state->tracer != tracer) {
    thread_state = new ThreadState{tracer, tracer->thread_logs.add_thread(kNvtxFormat)};
    free_at_thread_exit(thread_state);
  }
  return thread_state;
}

void log(ThreadState& state, const NvtxEvent& event) {
  state.tracer->nvtx_cost.run([&] { append_nvtx(*state.log, event); });
}

bool captures_by_range(const ThreadState& state) { return !state.tracer->settings.capture_range.empty(); }

bool opens_capture(const ThreadState& state, std::string_view name) {
  return captures_by_range(state) && name == state.tracer->settings.capture_range &&
         state.tracer->capture.range_opens();
}

struct Texts {
  std::mutex mutex;
  std::set<std::string, std::less<>> all;
};

Texts& texts() {
  static Texts* const instance = [] {
    pthread_atfork([] { texts().mutex.lock(); }, [] { texts().mutex.unlock(); },
                   [] { texts().mutex.unlock(); });
    return new Texts;
  }();
  return *instance;
}

std::optional<uint32_t> id_of(const Cupti& cupti, CUcontext context) {
  uint32_t id = 0;
  if (cupti.get_context_id == nullptr || cupti.get_context_id(context, &id) != CUPTI_SUCCESS)
    return std::nullopt;
  return id;
}

}  // namespace

OpenRanges* open_ranges() { return thread_state != nullptr ? &thread_state->open_ranges : nullptr; }

const std::string* intern(std::string_view text) {
  const std::lock_guard lock(texts().mutex);
  return &*texts().all.emplace(text).first;
}

void push(Domain domain, std::string_view name, const NvtxEvent::Details* details, const Payload& payload) {
  ThreadState* state = this_thread();
  if (state == nullptr) return;
  state->open_ranges.push(domain, name, payload);
  if (captures_by_range(*state)) state->pushes_that_capture[domain].push_back(opens_capture(*state, name));
  log(*state, {Type::kPush, domain, name, details});
}

void pop(Domain domain, const Payload& payload) {
  ThreadState* state = this_thread();
  if (state == nullptr) return;
  state->open_ranges.pop(domain, payload);
  log(*state, {Type::kPop, domain});
  if (!captures_by_range(*state)) return;
  std::vector<bool>& pushes = state->pushes_that_capture[domain];
  if (pushes.empty()) return;
  if (pushes.back()) state->tracer->capture.range_closes();
  pushes.pop_back();
}

uint64_t start(Domain domain, std::string_view name, const NvtxEvent::Details* details) {
  static std::atomic<uint64_t> last_id{0};
  ThreadState* state = this_thread();
  if (state == nullptr) return 0;
  NvtxEvent::Details with_id = details != nullptr ? *details : NvtxEvent::Details{};
  with_id.id = ++last_id | (opens_capture(*state, name) ? kCapturingRange : 0);
  log(*state, {Type::kStart, domain, name, &with_id});
  return with_id.id;
}

void end(uint64_t id) {
  ThreadState* state = this_thread();
  if (state == nullptr || id == 0) return;
  const NvtxEvent::Details details{.id = id};
  log(*state, {.type = Type::kEnd, .details = &details});
  if ((id & kCapturingRange) != 0) state->tracer->capture.range_closes();
}

void mark(Domain domain, std::string_view name, const NvtxEvent::Details* details) {
  if (ThreadState* state = this_thread()) log(*state, {Type::kMark, domain, name, details});
}

void name_thread(uint32_t tid, std::string_view name) {
  if (Tracer* tracer = Tracer::get()) {
    tracer->queue.post(
        [tid, name = std::string(name)](Recorder& recorder) { recorder.name_thread(tid, name); });
  }
}

void name_context(CUcontext context, std::string_view name) {
  const Cupti* cupti = Session::attached_cupti();
  const auto id = cupti != nullptr ? id_of(*cupti, context) : std::nullopt;
  if (!id) return;
  Tracer::get()->queue.post([id = *id, name = std::string(name)](Recorder& recorder) {
    recorder.writer().catalog().name_context(Recorder::kProcess, id, name);
  });
}

void name_stream(CUstream stream, std::string_view name) {
  const Cupti* cupti = Session::attached_cupti();
  if (cupti == nullptr || cupti->stream_get_context == nullptr || cupti->get_stream_id == nullptr) return;
  CUcontext context = nullptr;
  uint32_t stream_id = 0;
  if (cupti->stream_get_context(stream, &context) != CUDA_SUCCESS) return;
  const auto context_id = id_of(*cupti, context);
  if (!context_id || cupti->get_stream_id(context, stream, 0, &stream_id) != CUPTI_SUCCESS) return;
  Tracer::get()->queue.post([context_id = *context_id, stream_id,
                             name = std::string(name)](Recorder& recorder) {
    schema::CatalogWriter& catalog = recorder.writer().catalog();
    catalog.name_stream(catalog.stream(Recorder::kProcess, schema::kUnknown, context_id, stream_id), name);
  });
}

}  // namespace gpuinject::inject::nvtx
