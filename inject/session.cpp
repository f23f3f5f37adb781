#include "inject/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "inject/support/clock.h"
#include "inject/support/guest.h"
#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

std::atomic<bool> started{false};
std::atomic<Session*> current{nullptr};
// Only a callback is told a call's id.
thread_local uint32_t* wanted_call_id = nullptr;

void finish_at_quick_exit() {
  if (Ending* ending = Session::ending()) ending->request("exit");
}

void finish_at_exit(int status, void*) {
  if (Ending* ending = Session::ending()) ending->request("exit", status);
}

}  // namespace

Session::Session(Tracer& tracer, Cupti cupti)
    : tracer_(tracer),
      pid_(getpid()),
      cupti_(std::move(cupti)),
      buffers_(cupti_, tracer.queue),
      writer_(tracer, cupti_, buffers_, ending_),
      flusher_(tracer, cupti_, buffers_, writer_, ending_),
      graphs_(cupti_, buffers_, tracer.queue, tracer.settings),
      waits_(cupti_, tracer.thread_logs),
      costs_(tracer, cupti_),
      gpus_(tracer, cupti_, writer_, ending_) {}

void Session::start() {
  Tracer* tracer = Tracer::get();
  if (tracer == nullptr || started.exchange(true)) return;
  Cupti cupti;
  std::optional<CannotTrace> obstacle;
  try {
    cupti = load_cupti(tracer->settings.cupti);
  } catch (const CannotTrace& error) {
    obstacle = error;
  }

  auto* session = new Session(*tracer, std::move(cupti));

  current = session;
  session->post_facts();
  try {
    if (!obstacle) session->attach();
  } catch (const CannotTrace& error) {
    obstacle = error;
  } catch (const std::exception& error) {
    obstacle.emplace("start_failed", error.what());
  }
  if (obstacle) session->decline(*obstacle);
  // Last, so that these run before the handlers of CUPTI and of the driver.
  on_exit(finish_at_exit, nullptr);
  std::at_quick_exit(finish_at_quick_exit);
}

bool Session::abandon_after_fork() {
  if (Session* session = current.exchange(nullptr)) session->flusher_.control().close();
  CuptiBuffers::disarm();
  TraceFile::release_after_fork();
  return started;
}

Ending* Session::ending() {
  Session* session = current;
  return session != nullptr && session->pid_ == getpid() ? &session->ending_ : nullptr;
}

const Cupti* Session::attached_cupti() {
  const Session* session = current;
  return session != nullptr && session->flusher_.has_cupti() ? &session->cupti_ : nullptr;
}

void Session::post_facts() {
  for (const std::string& problem : tracer_.setting_problems) tracer_.queue.note("bad_setting", problem);
  tracer_.queue.post([this](Recorder& recorder) {
    if (!cupti_.path.empty())
      recorder.writer().add(schema::Fact{Recorder::kProcess, "library", "cupti", cupti_.path});
  });
}

// There is a file all the same, so that whoever opens it learns why it is empty.
void Session::decline(const CannotTrace& reason) {
  flusher_.leave_cupti();
  tracer_.queue.note(reason.code, reason.what());
  tracer_.queue.lose_from(0, "not_traced", "tracing could not start");
  writer_.post_finish();
  writer_.start();
  ending_.request("not traced");
}

// Subscribing, even with no callbacks, is what makes other tools leave CUPTI to us.
void Session::subscribe() {
  constexpr size_t kLongestName = 256;
  std::array<char, kLongestName> holder{};
  CUpti_SubscriberParams parameters{sizeof(parameters), "gpuinject", holder.data(), holder.size() - 1};
  const CUptiResult result = cupti_.subscribe_v2 != nullptr
                                 ? cupti_.subscribe_v2(&subscriber_, on_callback, nullptr, &parameters)
                                 : cupti_.subscribe(&subscriber_, on_callback, nullptr);
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw CannotTrace(
        "cupti_in_use",
        fmt::format("nothing is traced, because another tool holds CUPTI, which serves one at a time: "
                    "{}. Look for torch.profiler, Nsight or a debugger, and run without it.",
                    holder[0] != '\0' ? holder.data() : "it has no name"));
  }
  throw CannotTrace(
      "cupti_refused",
      fmt::format("nothing is traced, because {} answered {}. Point GPUINJECT_CUPTI at a CUPTI that "
                  "suits the driver; `gpuanalyze doctor` checks this.",
                  cupti_.path, cupti_.describe(result)));
}

void Session::attach() {
  subscribe();
  if (uint64_t now = 0; cupti_.get_timestamp != nullptr && cupti_.get_timestamp(&now) == CUPTI_SUCCESS)
    follow_clock_of(static_cast<int64_t>(now));
  CUptiResult result = cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  if (result != CUPTI_SUCCESS) {
    tracer_.queue.note("thread_ids",
                       fmt::format("calls may not match their NVTX ranges, because CUPTI answered {} "
                                   "when asked for system thread ids. Run without other profilers.",
                                   cupti_.describe(result)));
  }
  result = buffers_.register_callbacks();
  if (result != CUPTI_SUCCESS) {
    throw CannotTrace("cupti_refused",
                      fmt::format("nothing is traced, because CUPTI answered {} when given buffers. "
                                  "`gpuanalyze doctor` checks the set-up.",
                                  cupti_.describe(result)));
  }
  coverage_.emplace(cupti_, subscriber_, tracer_.settings, tracer_.queue);
  if (!coverage_->traces_getters()) {
    tracer_.queue.post([](Recorder& recorder) {
      for (const std::string_view name : schema::getter_names()) {
        recorder.writer().add(schema::Fact{Recorder::kProcess, "untraced_call", name, ""});
      }
    });
  }
  if (tracer_.settings.is_controllable()) flusher_.control().listen();
  enable_callbacks();
  coverage_->enable_descriptions();
  dormant_ = !tracer_.settings.program_captures();
  tracer_.capture.start([this](bool on) { set_recording(on); });
  flusher_.start(coverage_->probe() != nullptr, [this](bool last) {
    costs_.update(*coverage_, subscriber_, last);
    if (origins_ != nullptr) origins_->tick(last);
    if (last) gpus_.finish();
  });
}

Session::Action Session::action_for(std::string_view function) const {
  if (tracer_.settings.capture_by_profiler_api) {
    if (function == "cudaProfilerStart" || function == "cuProfilerStart") return Action::kStartCapture;
    if (function == "cudaProfilerStop" || function == "cuProfilerStop") return Action::kStopCapture;
  }
  if (function == "cudaDeviceReset" || function == "cuDevicePrimaryCtxReset" || function == "cuCtxDestroy") {
    return Action::kFlush;
  }
  if (stacks_ == nullptr || !wants_stack(function)) return Action::kNone;
  return function.find("Launch") != std::string_view::npos &&
                 function.find("Kernel") != std::string_view::npos
             ? Action::kTakeLaunchStack
             : Action::kTakeStack;
}

Session::Hooks Session::hooks_for(const ApiFunction& function) const {
  if (!cupti_.gives_stream_ids()) return {action_for(function.name), {}};
  return {action_for(function.name),
          {schema::wait_role(function.full_name), function.domain == CUPTI_CB_DOMAIN_RUNTIME_API,
           function.full_name.find("_ptsz") != std::string_view::npos, schema::is_poll(function.name)}};
}

// Until its first capture, a dormant tracer needs only the few calls that make graphs or end a context.
void Session::hook_calls(bool only_rare) {
  hooks_all_calls_ = !only_rare;
  for (const ApiFunction& function : coverage_->functions()) {
    const Hooks& hooks = hooks_[slot_of(function.domain, function.id)];
    const bool is_rare = (hooks.graph != GraphRole::kNone && hooks.graph != GraphRole::kWaits) ||
                         hooks.action == Action::kFlush || hooks.origin == OriginRole::kBeginsCapture ||
                         hooks.origin == OriginRole::kEndsCapture || hooks.origin == OriginRole::kCopiesGraph;
    const bool has_hooks = hooks.action != Action::kNone || hooks.wait.role != schema::WaitRole::kNone ||
                           hooks.origin != OriginRole::kNone || hooks.graph != GraphRole::kNone;
    if (!is_rare && (only_rare || !has_hooks)) continue;
    const CUptiResult result = cupti_.enable_callback(1, subscriber_, function.domain, function.id);
    // A newer CUPTI still names functions that CUDA has removed.
    if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_INVALID_PARAMETER) continue;
    tracer_.queue.note("callback_refused",
                       fmt::format("call stacks, waits or captures may be missing, because CUPTI "
                                   "answered {} when asked for a callback.",
                                   cupti_.describe(result)));
  }
}

void Session::enable_callbacks() {
  const StackMode mode = parse_stack_mode(tracer_.settings.stacks).value_or(StackMode::kSampled);
  if (mode != StackMode::kOff) {
    stacks_ = new StackRecorder(mode, tracer_.settings.thread_states,
                                [origin = tracer_.origin_unix_ns] { return unix_ns() - origin; });
    stacks_->set_paused(true);
    writer_.post_stacks(stacks_);
  }
  if (tracer_.settings.operators != schema::Operators::kOff || tracer_.settings.tensors) {
    origins_ = new OriginRecorder(tracer_, cupti_, stacks_);
    writer_.post_origins(&origins_->log());
    for (const CUpti_CallbackId id : OriginRecorder::kResourceCallbacks)
      cupti_.enable_callback(origins_->follows_graphs() ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  for (const ApiFunction& function : coverage_->functions()) {
    const size_t slot = slot_of(function.domain, function.id);
    hooks_.resize(std::max(hooks_.size(), slot + 1));
    hooks_[slot] = hooks_for(function);
    if (origins_ != nullptr) hooks_[slot].origin = origins_->role_of(function.name);
    hooks_[slot].graph = graphs_.role_of(function.name);
  }
  hook_calls(tracer_.settings.starts_dormant());
  // Launchers start the driver just to count GPUs, and must not take the trace's name from their workers. So
  // the file waits for the first context.
  if (cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED) !=
      CUPTI_SUCCESS) {
    writer_.start();
  }
  for (const auto id : {CUPTI_CBID_RESOURCE_STREAM_CREATED, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING}) {
    cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  // Early versions of CUPTI 12 lack this domain.
  cupti_.enable_domain(1, subscriber_, CUPTI_CB_DOMAIN_STATE);
  if (tracer_.settings.unified_memory) {
    cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  }
}

// The program runs on while CUPTI's switches change one by one. So the edge of a capture is a call of our
// own, and the program's calls, with their work, are stored or not by their side of it.
uint32_t Session::mark_edge(bool on) {
  uint32_t id = 0;
  const auto probe = std::ranges::find(coverage_->functions(), kProbeFunction, &ApiFunction::name);
  if (probe != coverage_->functions().end() && cupti_.driver_get_version != nullptr) {
    int version = 0;
    wanted_call_id = &id;
    cupti_.enable_callback(1, subscriber_, probe->domain, probe->id);
    cupti_.driver_get_version(&version);
    cupti_.enable_callback(0, subscriber_, probe->domain, probe->id);
    wanted_call_id = nullptr;
  }
  tracer_.queue.post([id, on](Recorder& recorder) { recorder.set_storing_from(id, on); });
  return id;
}

// The capture is the stretch in which everything is enabled. Waits start last and stop first, so that each
// has its call.
void Session::set_recording(bool on) {
  const bool marks_edge = Flusher::is_this_thread() && !tracer_.settings.program_captures();
  const auto set_the_rest = [&] {
    const int64_t before_unix_ns = unix_ns();
    waits_.set_recording(on);
    if (stacks_ != nullptr) stacks_->set_paused(!on);
    if (origins_ != nullptr) origins_->set_recording(on);
    gpus_.set_recording(on);
    tracer_.queue.post([on, time = on ? unix_ns() : before_unix_ns](Recorder& recorder) {
      recorder.set_capturing(on, time);
    });
  };
  // Otherwise ranges that have ended would seem to reach into the capture.
  if (on) tracer_.thread_logs.hand_over();
  // A program that opens captures itself may do so in every step, and its events reach from one to the next.
  if (!tracer_.settings.program_captures()) {
    if (on) waits_.forget_events();
    dormant_ = !on;
  }
  if (!on) set_the_rest();
  // A graph's next launch overwrites the times of its last recorded one, unless CUPTI has collected them.
  if (!on && marks_edge && flusher_.has_cupti()) {
    mark_edge(false);
    flusher_.collect_until(unix_ns());
  }
  if (flusher_.has_cupti()) {
    if (on && !hooks_all_calls_) hook_calls(false);
    if (on) graphs_.set_recording(true);
    coverage_->set_recording(on);
    if (!on) graphs_.set_recording(false);
    if (!on) buffers_.flush(false);
    if (on) graphs_.sample_from(marks_edge ? mark_edge(true) : 0);
  }
  if (on) set_the_rest();
}

// A dormant tracer only follows the making of graphs, whose nodes are described by the hooks of their
// launches. A call gets its hooks at both ends or at neither.
bool Session::needs_hooks(OriginRole role, const CUpti_CallbackData& call) {
  thread_local int open_calls = 0;
  const bool begins = role == OriginRole::kBeginsCapture;
  const bool ends = role == OriginRole::kEndsCapture;
  if (call.callbackSite == CUPTI_API_ENTER) {
    const bool needed = open_calls > 0 || !dormant_ || graph_captures_ > 0 || begins || ends ||
                        role == OriginRole::kCopiesGraph || (stacks_ != nullptr && stacks_->is_rehearsing());
    open_calls += needed ? 1 : 0;
    return needed;
  }
  if (begins && *static_cast<const int*>(call.functionReturnValue) == 0) ++graph_captures_;
  if (ends && graph_captures_ > 0) --graph_captures_;
  if (open_calls == 0) return false;
  --open_calls;
  return true;
}

void Session::on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Session* session = current.load(std::memory_order_acquire);
  if (session == nullptr) return;
  guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      session->on_call(slot_of(domain, id), *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_STATE) {
      session->on_state(id, *static_cast<const CUpti_StateData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      session->on_resource(id, static_cast<const CUpti_ResourceData*>(data));
    }
  });
}

void Session::on_resource(CUpti_CallbackId id, const CUpti_ResourceData* resource) {
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
    coverage_->enable_unified_memory();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    waits_.streams().context_created();
    if (ending_.reason() != nullptr) return;
    writer_.start();
    gpus_.watch(resource->context);
  } else if (id == CUPTI_CBID_RESOURCE_STREAM_CREATED) {
    waits_.streams().created(resource->resourceHandle.stream, resource->context);
  } else if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING) {
    waits_.streams().destroyed(resource->resourceHandle.stream);
  } else if (origins_ != nullptr) {
    origins_->on_resource(id, *resource);
  }
}

void Session::on_call(size_t slot, const CUpti_CallbackData& call) {
  if (wanted_call_id != nullptr) *wanted_call_id = call.correlationId;
  if (slot >= hooks_.size()) return;
  const Action action = hooks_[slot].action;
  const WaitFunction& wait = hooks_[slot].wait;
  const OriginRole origin = hooks_[slot].origin;
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (hooks_[slot].graph != GraphRole::kNone && flusher_.has_cupti())
    graphs_.on_call(hooks_[slot].graph, call);
  if (action == Action::kFlush) {
    if (entering && flusher_.has_cupti()) buffers_.flush(false);  // the flusher reports a CUPTI that refuses
  } else if (action == Action::kStartCapture || action == Action::kStopCapture) {
    if (entering == (action == Action::kStopCapture)) tracer_.capture.set_profiler_started(!entering);
  } else if (action != Action::kNone || wait.role != schema::WaitRole::kNone || origin != OriginRole::kNone) {
    if (!needs_hooks(origin, call)) return;
    costs_.hooks_of(slot).run([&] { run_hooks(slot, call); });
  }
}

void Session::run_hooks(size_t slot, const CUpti_CallbackData& call) {
  const Hooks& hooks = hooks_[slot];
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  auto seen = WaitWatcher::Seen::kNew;
  if (flusher_.has_cupti()) {
    if (hooks.origin != OriginRole::kNone) origins_->on_call(hooks.origin, call);
    if (hooks.wait.role != schema::WaitRole::kNone) seen = waits_.on_call(hooks.wait, call);
  }
  if (hooks.action == Action::kNone || (hooks.wait.is_poll && seen == WaitWatcher::Seen::kNested)) return;
  if (entering) {
    stacks_->enter();
  } else if (seen != WaitWatcher::Seen::kRepeatedPoll || !stacks_->skips_repeat()) {
    stacks_->exit(call.correlationId, slot,
                  hooks.action == Action::kTakeLaunchStack ? call.symbolName : nullptr);
  }
}

void Session::on_state(CUpti_CallbackId id, const CUpti_StateData& state) {
  const char* message = state.notification.message != nullptr ? state.notification.message : "no details";
  if (id != CUPTI_CBID_STATE_FATAL_ERROR) {
    return tracer_.queue.note("cupti_warning",
                              fmt::format("records may be missing, because CUPTI reports: {}", message));
  }
  flusher_.leave_cupti();
  tracer_.queue.note("cupti_failed",
                     fmt::format("CUDA activity is missing from here on, because CUPTI has shut itself "
                                 "down: {}. `gpuanalyze doctor` checks the set-up.",
                                 message));
  tracer_.queue.lose_from(0, "cupti_failed", "CUPTI shut itself down");
  buffers_.expect_shutdown();
}

}  // namespace gpuinject::inject
