#include "inject/waits/wait_watcher.h"

#include <pthread.h>

#include <array>
#include <utility>

#include "inject/support/clock.h"
#include "schema/call_run.h"

namespace gpuinject::inject {
namespace {

using schema::SyncKind;
using schema::WaitRole;

// The runtime's functions and the driver's lay their parameters out alike, in every variant.
struct WaitParameters {
  CUstream stream;
  CUevent event;
};
struct ContextParameters {
  CUcontext context;
  CUevent event;
};
struct RecordParameters {
  CUevent event;
  CUstream stream;
};
struct FlaggedRecordParameters : RecordParameters {
  unsigned flags;
};

template <class Value>
const Value& as(const void* pointer) {
  return *static_cast<const Value*>(pointer);
}

// What CUPTI last said of a stream, so that a loop of waits need not ask again.
struct KnownStream {
  struct Key {
    CUstream stream;
    CUcontext current;
    uint64_t generation;
    bool per_thread;
    bool operator==(const Key&) const = default;
  } key;
  int64_t context_id;
  int64_t stream_id;
};

// What a poll asked, and was told.
struct Answer {
  const WaitFunction* function;
  const void* handle;
  CUcontext context;
  int result;
  int64_t start_unix_ns;

  bool repeats(const Answer& last) const {
    return function == last.function && handle == last.handle && context == last.context &&
           result == last.result && start_unix_ns - last.start_unix_ns <= schema::kLongestPauseBetweenPollsNs;
  }
};

struct ThreadState {
  Answer last_answer;     // empty if another wait has followed it
  int64_t start_unix_ns;  // 0 unless the call began during a capture
  bool in_runtime_call;
  CUcontext nested_context;
  std::shared_ptr<ThreadLog>* log;
  std::array<KnownStream, 4> streams;
  size_t streams_learnt;
};
thread_local ThreadState this_thread{};

// A key, because a thread_local object would be destroyed before the program's exit handlers have run.
ThreadLog& log_of_this_thread(ThreadLogs& logs) {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) { delete std::exchange(this_thread.log, nullptr); });
    return made;
  }();
  if (this_thread.log == nullptr) {
    this_thread.log = new std::shared_ptr<ThreadLog>(logs.add_thread(kWaitFormat));
    pthread_setspecific(key, this_thread.log);
  }
  return **this_thread.log;
}

CUevent recorded_event(WaitRole role, const void* parameters) {
  if (role == WaitRole::kRecord || role == WaitRole::kRecordWithFlags) return as<CUevent>(parameters);
  const bool on_context = role == WaitRole::kRecordContext || role == WaitRole::kRecordGivenContext;
  return on_context ? as<ContextParameters>(parameters).event : nullptr;
}

void set_event(WaitEntry& entry, const EventNumbers::Event& event) {
  entry.event = event.id;
  entry.event_sync_id = event.recording;
}

}  // namespace

WaitWatcher::Seen WaitWatcher::on_call(const WaitFunction& function, const CUpti_CallbackData& call) {
  ThreadState& thread = this_thread;
  // A thread's first runtime call has no context until the runtime has reached the driver.
  if (!function.is_runtime && thread.in_runtime_call) {
    thread.nested_context = call.context;
    return Seen::kNested;
  }
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  thread.in_runtime_call = entering && function.is_runtime;
  if (!entering)
    return finish(function, call, call.context != nullptr ? call.context : thread.nested_context);
  thread.nested_context = nullptr;
  thread.start_unix_ns = recording_.load(std::memory_order_relaxed) ? unix_ns() : 0;
  // Now, since another thread may be given the same handle before this call returns.
  if (function.role == WaitRole::kDestroyEvent && call.functionParams != nullptr) {
    events_.forget(as<CUevent>(call.functionParams));
  }
  return Seen::kNew;
}

WaitWatcher::Seen WaitWatcher::finish(const WaitFunction& function, const CUpti_CallbackData& call,
                                      CUcontext current) {
  ThreadState& thread = this_thread;
  const int64_t start_unix_ns = std::exchange(thread.start_unix_ns, 0);
  const Answer last_answer = std::exchange(thread.last_answer, {});
  if (call.functionReturnValue == nullptr) return Seen::kNew;
  if (call.functionParams == nullptr && function.role != WaitRole::kContext) return Seen::kNew;
  const int result = as<int>(call.functionReturnValue);
  if (start_unix_ns == 0 || !recording_.load(std::memory_order_relaxed)) {
    if (CUevent event = recorded_event(function.role, call.functionParams)) events_.forget(event);
    return Seen::kNew;
  }
  if (function.is_poll) {
    thread.last_answer = {&function, as<void*>(call.functionParams), current, result, start_unix_ns};
    // Its row would say nothing new, and take four times the room of the call itself.
    if (thread.last_answer.repeats(last_answer)) return Seen::kRepeatedPoll;
  }
  // A call that fails may have been given a bad handle. A poll that finds the GPU busy fails too.
  if (result != 0) return Seen::kNew;
  WaitEntry entry{
      .start_unix_ns = start_unix_ns, .end_unix_ns = unix_ns(), .correlation_id = call.correlationId};
  if (describe(entry, function, call.functionParams, current))
    log_of_this_thread(logs_).append(sizeof(entry), [&](Buffer& buffer) { put_value(buffer, entry); });
  return Seen::kNew;
}

bool WaitWatcher::set_context(WaitEntry& entry, CUcontext context) const {
  uint32_t id = 0;
  if (context == nullptr || cupti_.get_context_id(context, &id) != CUPTI_SUCCESS) return false;
  entry.context = id;
  return true;
}

bool WaitWatcher::set_stream(WaitEntry& entry, CUstream stream, CUcontext current, bool per_thread) {
  ThreadState& thread = this_thread;
  const KnownStream::Key key{stream, current, streams_.generation(), per_thread};
  for (const KnownStream& known : thread.streams) {
    if (known.key != key) continue;
    entry.context = known.context_id;
    entry.stream = known.stream_id;
    return true;
  }
  if (!ask_for_stream(entry, stream, current, per_thread)) return false;
  thread.streams[thread.streams_learnt++ % thread.streams.size()] = {key, entry.context, entry.stream};
  return true;
}

bool WaitWatcher::ask_for_stream(WaitEntry& entry, CUstream stream, CUcontext current, bool per_thread) {
  if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    per_thread = std::exchange(stream, nullptr) == CU_STREAM_PER_THREAD;
  }
  CUcontext context = stream != nullptr ? streams_.owner(stream, current) : current;
  uint32_t id = 0;
  if (!set_context(entry, context)) return false;
  if (cupti_.get_stream_id(context, stream, stream == nullptr && per_thread ? 1 : 0, &id) != CUPTI_SUCCESS) {
    return false;
  }
  entry.stream = id;
  return true;
}

bool WaitWatcher::describe_recording(WaitEntry& entry, const WaitFunction& function, const void* parameters,
                                     CUcontext current) {
  const auto& given = as<RecordParameters>(parameters);
  // Such an event is recorded whenever its graph runs, not now.
  const bool by_graph = function.role == WaitRole::kRecordWithFlags &&
                        (as<FlaggedRecordParameters>(parameters).flags & CU_EVENT_RECORD_EXTERNAL) != 0;
  if (by_graph || !set_stream(entry, given.stream, current, function.per_thread_stream)) {
    events_.forget(given.event);
    return false;
  }
  entry.records_event = true;
  set_event(entry, events_.record(given.event, entry.context));
  return true;
}

bool WaitWatcher::describe(WaitEntry& entry, const WaitFunction& function, const void* parameters,
                           CUcontext current) {
  switch (function.role) {
    case WaitRole::kContext:
      entry.kind = SyncKind::kContext;
      return set_context(entry, current);
    case WaitRole::kGivenContext:
      entry.kind = SyncKind::kContext;
      return set_context(entry, as<CUcontext>(parameters) != nullptr ? as<CUcontext>(parameters) : current);
    case WaitRole::kStream:
      entry.kind = SyncKind::kStream;
      return set_stream(entry, as<CUstream>(parameters), current, function.per_thread_stream);
    case WaitRole::kEvent: {
      const EventNumbers::Event event = events_.find(as<CUevent>(parameters));
      entry.kind = SyncKind::kEvent;
      entry.context = event.context;
      set_event(entry, event);
      return event.context != schema::kUnknown || set_context(entry, current);
    }
    case WaitRole::kStreamWaitEvent:
      entry.kind = SyncKind::kStreamWaitEvent;
      set_event(entry, events_.find(as<WaitParameters>(parameters).event));
      return set_stream(entry, as<WaitParameters>(parameters).stream, current, function.per_thread_stream);
    case WaitRole::kRecord:
    case WaitRole::kRecordWithFlags:
      return describe_recording(entry, function, parameters, current);
    case WaitRole::kRecordGivenContext:
      current = as<CUcontext>(parameters);
      [[fallthrough]];
    case WaitRole::kRecordContext:
      if (!set_context(entry, current)) return false;
      entry.records_event = true;
      set_event(entry, events_.record(as<ContextParameters>(parameters).event, entry.context));
      return true;
    case WaitRole::kGivenContextWaitEvent:
      current = as<CUcontext>(parameters);
      [[fallthrough]];
    case WaitRole::kContextWaitEvent:
      entry.kind = SyncKind::kStreamWaitEvent;
      set_event(entry, events_.find(as<ContextParameters>(parameters).event));
      return set_context(entry, current);
    case WaitRole::kDestroyEvent:
    case WaitRole::kNone:
      break;
  }
  return false;
}

}  // namespace gpuinject::inject
