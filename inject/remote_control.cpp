#include "inject/remote_control.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "inject/support/clock.h"

namespace gpuinject::inject {

void RemoteControl::listen() {
  try {
    socket_.emplace(schema::control_address(getpid(), tracer_.origin_unix_ns));
  } catch (const std::system_error& error) {
    tracer_.queue.note("no_control",
                       fmt::format("`gpuanalyze control` cannot reach this process: {}. Raise the limit on "
                                   "open files, or let the process use Unix sockets.",
                                   error.what()));
  }
}

void RemoteControl::close() {
  if (socket_) socket_->close();
}

void RemoteControl::serve(bool has_cupti, const std::function<void()>& flush) {
  using Order = schema::ControlMessage::Order;
  using State = schema::ControlMessage::State;
  // A flood of messages must not keep the flusher from its work.
  constexpr int kMostOrders = 16;
  constexpr int64_t kTimeForAnswerNs = 200 * kMillisecond;
  for (int orders = 0; socket_ && orders < kMostOrders; ++orders) {
    const auto received = socket_->receive();
    if (!received) return;
    const schema::ControlMessage& request = received->message;
    if (!received->from_same_user || !has_cupti) {
      socket_->send(received->sender,
                    {.state = received->from_same_user ? State::kNoCupti : State::kRefused});
      continue;
    }
    if (steady_ns() > request.deadline_ns) continue;
    if (request.order == Order::kStart) tracer_.capture.demand(true, request.duration_ns);
    if (request.order == Order::kStop) tracer_.capture.demand(false, 0);
    // So that a report which follows the command finds the records.
    if (request.order != Order::kStatus) {
      flush();
      writer_.commit_now(std::min(request.deadline_ns - steady_ns(), kSecond) - kTimeForAnswerNs);
    }
    socket_->send(received->sender, tracer_.capture.status());
  }
}

}  // namespace gpuinject::inject
