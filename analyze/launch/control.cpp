#include "analyze/launch/control.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <thread>

#include "analyze/base/error.h"
#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

std::vector<ControlledProcess> traces_in(const std::filesystem::path& folder) {
  std::vector<ControlledProcess> found;
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unlisted)) {
    const std::string name = entry.path().filename();
    const auto owner = name.starts_with('.') ? std::nullopt : schema::owner_of(entry.path());
    if (owner && !owner->run_id.empty() && !owner->is_merged) found.push_back({folder / name, *owner});
  }
  return found;
}

std::vector<ControlledProcess> processes_of_run(const std::filesystem::path& trace) {
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(trace, error);
  if (error) {
    throw UserError(fmt::format(
        "cannot open {}: {}. A program has a trace from its first CUDA context on; try again then.",
        trace.string(), error.message()));
  }
  const auto real = std::filesystem::is_symlink(trace) ? std::filesystem::canonical(trace) : trace;
  std::vector<ControlledProcess> processes = traces_in(is_folder ? trace : real.parent_path());
  std::ranges::sort(processes, {}, [](const ControlledProcess& one) { return one.owner.origin_unix_ns; });
  const auto named = is_folder && !processes.empty() ? processes.back().owner : schema::owner_of(trace);
  if (!named || named->run_id.empty() || named->is_merged) {
    throw UserError(fmt::format("{} {} that the tracer wrote. Name the file that the running program writes.",
                                trace.string(), is_folder ? "holds no trace" : "is not a trace"));
  }
  if (!is_folder) processes.insert(processes.begin(), {trace, *named});
  const auto output = [](const schema::TraceOwner& owner) {
    return std::filesystem::path(owner.output).lexically_normal();
  };
  std::erase_if(processes, [&](const ControlledProcess& one) {
    return one.owner.run_id != named->run_id || output(one.owner) != output(*named);
  });
  // A copy of a file is no further process.
  const auto key = [](const ControlledProcess& one) {
    return std::tuple(one.owner.rank, one.owner.origin_unix_ns, one.owner.pid);
  };
  std::ranges::stable_sort(processes, {}, key);
  const auto same = [&](const auto& left, const auto& right) { return key(left) == key(right); };
  processes.erase(std::unique(processes.begin(), processes.end(), same), processes.end());
  return processes;
}

Reach why_unreachable(const ControlledProcess& process) {
  if (process.owner.host != schema::host_name()) return Reach::kElsewhere;
  if (schema::is_live(process.path)) return Reach::kNotListening;
  return process.owner.has_ended ? Reach::kEnded : Reach::kGone;
}

std::string address_of(const ControlledProcess& process) {
  return schema::control_address(process.owner.pid, process.owner.origin_unix_ns);
}

}  // namespace

std::vector<ControlledProcess> control_run(const std::string& trace, schema::ControlMessage order) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPatience{900};
  std::vector<ControlledProcess> processes = processes_of_run(trace);
  const auto deadline = Clock::now() + kPatience;
  order.deadline_ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  // One for each process, since a socket may hold only ten answers.
  std::map<ControlledProcess*, schema::ControlSocket> asked;
  for (ControlledProcess& process : processes) {
    const std::string own_address =
        fmt::format("gpuanalyze.{}.{}.{}", getpid(), order.deadline_ns, asked.size());
    const int error = asked.try_emplace(&process, own_address).first->second.send(address_of(process), order);
    if (error == 0 || error == EAGAIN) continue;
    process.reach = why_unreachable(process);
    asked.erase(&process);
  }
  while (!asked.empty() && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::erase_if(asked, [](const auto& entry) {
      const auto received = entry.second.receive();
      if (!received || received->sender != address_of(*entry.first)) return false;
      entry.first->reach = received->from_same_user ? Reach::kAnswered : Reach::kOtherUser;
      entry.first->answer = received->message;
      return true;
    });
  }
  return processes;
}

}  // namespace gpuinject::analyze
