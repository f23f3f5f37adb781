#include "inject/cupti/graph_switch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "inject/support/clock.h"
#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

// Not longer, because CUPTI would by then give the places that a graph's nodes stamp to other work.
constexpr int64_t kSamplePeriodNs = 100 * kMillisecond;
// Another thread's launch can be blocked on work that this thread has yet to submit.
constexpr int64_t kLongestWaitNs = kSecond;
// Where the GPU always has a graph in flight, every flush is in vain.
constexpr int64_t kTimePerFlush = 100;
// A flush that collects many queued launches is slow once, and must not hold up the next sample's.
constexpr int64_t kLongestPauseAfterSuccessNs = 10 * kMillisecond;

bool depends_on_switch(GraphRole role) {
  return role == GraphRole::kLaunches || role == GraphRole::kInstantiates || role == GraphRole::kUpdates;
}

}  // namespace

GraphRole GraphSwitch::role_of(std::string_view function) const {
  if (!samples() && !(settings_.graphs == schema::Graphs::kWhole && settings_.limits_capture()))
    return GraphRole::kNone;
  const std::string_view name = function.substr(function.starts_with("cuda") ? 4 : 2);
  if (name == "GraphLaunch") return GraphRole::kLaunches;
  if (name.starts_with("GraphInstantiate")) return GraphRole::kInstantiates;
  if (name == "GraphExecUpdate") return GraphRole::kUpdates;
  if (!samples()) return GraphRole::kNone;
  if ((name.starts_with("GraphExec") && name.find("Get") == std::string_view::npos) ||
      name == "GraphNodeSetEnabled")
    return GraphRole::kEdits;
  if (name == "GraphConditionalHandleCreate") return GraphRole::kAddsCondition;
  const bool waits = name.ends_with("Synchronize") || schema::is_poll(function) ||
                     (name.starts_with("Memcpy") && !name.ends_with("Async"));
  return waits ? GraphRole::kWaits : GraphRole::kNone;
}

void GraphSwitch::set_recording(bool on) {
  const std::lock_guard turn(turnstile_);
  std::unique_lock lock(mutex_);
  recording_ = on;
  first_stored_call_.reset();
  sampled_at_ns_.clear();
  // A launch that is in progress would be recorded by its nodes.
  if (settings_.graphs == schema::Graphs::kWhole) follow_wish(lock, GraphRole::kLaunches, nullptr);
}

void GraphSwitch::sample_from(uint32_t correlation_id) {
  const std::lock_guard lock(mutex_);
  first_stored_call_ = correlation_id;
}

void GraphSwitch::on_call(GraphRole role, const CUpti_CallbackData& call) {
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (role == GraphRole::kWaits) {
    if (!entering && uncollected_until_unix_ns_ != 0 &&
        *static_cast<const int*>(call.functionReturnValue) == 0)
      collect_nodes();
    return;
  }
  // A runtime call makes a driver call of the same role.
  thread_local int depth = 0;
  if (!entering) {
    if (--depth == 0 && depends_on_switch(role)) leave(role);
  } else if (depth++ == 0) {
    enter(role, call);
  }
}

void GraphSwitch::enter(GraphRole role, const CUpti_CallbackData& call) {
  CUgraphExec graph =
      call.functionParams != nullptr ? *static_cast<const CUgraphExec*>(call.functionParams) : nullptr;
  const std::lock_guard turn(turnstile_);
  std::unique_lock lock(mutex_);
  if (role == GraphRole::kAddsCondition) give_up("a conditional node lets each launch run other kernels");
  const bool changes = role == GraphRole::kEdits || role == GraphRole::kUpdates;
  if (changes && sampled_at_ns_.erase(graph) > 0 && whole_) {
    lock.unlock();
    buffers_.flush(false);
    lock.lock();
  }
  if (!depends_on_switch(role)) return;
  follow_wish(lock, role, graph);
  ++calls_in_progress_;
  // Ids wrap around.
  const bool is_stored = first_stored_call_ && *first_stored_call_ - call.correlationId > UINT16_MAX;
  if (role == GraphRole::kLaunches && samples() && is_stored && !whole_) sampled_at_ns_[graph] = steady_ns();
}

void GraphSwitch::follow_wish(std::unique_lock<std::mutex>& lock, GraphRole role, CUgraphExec graph) {
  for (const int64_t start_ns = steady_ns();;) {
    const Wish wish = wish_of(role, graph);
    const bool whole = wish >= Wish::kPrefersWhole;
    if (calls_in_progress_ == 0) return move(whole);
    if (whole_ == whole || wish == Wish::kPrefersNodes || wish == Wish::kPrefersWhole) return;
    if (steady_ns() - start_ns > kLongestWaitNs) {
      give_up(
          "a thread took over a second to launch or instantiate one. Until it was done, launches stayed "
          "whole, and their kernels may be miscounted");
    }
    lock.unlock();
    pause_briefly();
    lock.lock();
  }
}

void GraphSwitch::leave(GraphRole role) {
  const std::lock_guard lock(mutex_);
  --calls_in_progress_;
  if (role == GraphRole::kLaunches && samples() && recording_ && !whole_ && !has_given_up_)
    uncollected_until_unix_ns_ = unix_ns();
}

GraphSwitch::Wish GraphSwitch::wish_of(GraphRole role, CUgraphExec graph) {
  if (has_given_up_) return Wish::kPrefersNodes;
  if (role != GraphRole::kLaunches) return Wish::kNeedsWhole;
  if (!recording_) return Wish::kPrefersNodes;
  if (!samples()) return Wish::kNeedsWhole;
  const auto sampled = sampled_at_ns_.find(graph);
  const bool is_due = sampled == sampled_at_ns_.end() || steady_ns() - sampled->second > kSamplePeriodNs;
  return is_due || has_uncollected_nodes() ? Wish::kNeedsNodes : Wish::kPrefersWhole;
}

bool GraphSwitch::has_uncollected_nodes() {
  if (uncollected_until_unix_ns_ == 0) return false;
  if (buffers_.oldest_held_unix_ns().value_or(INT64_MAX) <= uncollected_until_unix_ns_) return true;
  uncollected_until_unix_ns_ = 0;
  return false;
}

void GraphSwitch::collect_nodes() {
  const int64_t start_ns = steady_ns();
  if (start_ns < next_flush_ns_) return;
  buffers_.flush(false);  // the flusher reports a CUPTI that refuses
  const int64_t pause_ns = kTimePerFlush * (steady_ns() - start_ns);
  const std::lock_guard lock(mutex_);
  next_flush_ns_ =
      start_ns + (has_uncollected_nodes() ? pause_ns : std::min(pause_ns, kLongestPauseAfterSuccessNs));
}

void GraphSwitch::move(bool whole) {
  if (whole == whole_) return;
  const CUptiResult result = (whole ? cupti_.enable : cupti_.disable)(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  if (result == CUPTI_SUCCESS) {
    whole_ = whole;
  } else {
    give_up(fmt::format("CUPTI answered {}", cupti_.describe(result)));
  }
}

void GraphSwitch::give_up(std::string_view why) {
  if (std::exchange(has_given_up_, true)) return;
  uncollected_until_unix_ns_ = 0;
  queue_.note(
      "graphs_by_nodes",
      fmt::format("graphs are recorded node by node from here on, as with --graphs nodes, because {}.", why));
}

}  // namespace gpuinject::inject
