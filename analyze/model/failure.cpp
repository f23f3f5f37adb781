#include "analyze/model/failure.h"

#include <fmt/core.h>

#include <csignal>
#include <cstring>

#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// Libraries ask for more than there is, to find the largest workspace or batch, and then go on. A program
// that gives up launches at most a few kernels, as it reports or saves.
constexpr int64_t kMostKernelsAfterGivingUp = 16;

std::optional<OutOfMemory> last_failed_request(const Process& process) {
  constexpr int64_t kOutOfMemoryResult = 2;
  std::optional<OutOfMemory> last;
  for (const Tensor& tensor : process.tensors) {
    if (tensor.address == kUnknown) last = {tensor.time, tensor.bytes, tensor.device};
  }
  const auto is_refused = [](const Site& site) {
    return site.kind == CallKind::kAllocate && site.result == kOutOfMemoryResult;
  };
  if (std::ranges::none_of(process.sites, is_refused)) return last;
  for (const Call& call : process.calls) {
    if (last && call.start <= last->time) continue;
    const Site& site = process.site_of(call);
    if (is_refused(site)) {
      last = {call.start};
    } else if (site.kind == CallKind::kAllocate && last && last->bytes == kUnknown) {
      last.reset();
    }
  }
  return last;
}

std::string signal_name(int64_t signal) {
  const char* name = signal > 0 && signal < NSIG ? strsignal(static_cast<int>(signal)) : nullptr;
  return name == nullptr ? std::to_string(signal) : fmt::format("{} ({})", signal, name);
}

}  // namespace

std::optional<OutOfMemory> find_out_of_memory(const Process& process) {
  const std::optional<OutOfMemory> last = last_failed_request(process);
  if (!last) return {};
  const auto later = std::ranges::count_if(
      process.operations_issued_in({last->time, kForever}),
      [](const Operation& one) { return one.is_kernel() || one.kind == OperationKind::kGraph; });
  return later <= kMostKernelsAfterGivingUp ? last : std::nullopt;
}

std::string describe_failure(const Process& process) {
  // The system keeps only the low byte of what a program passes to exit.
  const int64_t status = process.exit_status & 0xff;
  const std::string ending = process.exit_signal != 0
                                 ? "was killed by signal " + signal_name(process.exit_signal)
                             : status != 0 ? fmt::format("exited with status {}", status)
                                           : "";
  const std::optional<OutOfMemory> refused = find_out_of_memory(process);
  if (!refused) return ending.empty() ? "" : fmt::format("The program failed: it {}.", ending);
  const std::string request = refused->bytes == kUnknown
                                  ? ""
                                  : fmt::format(" on GPU {}, asking for {}", refused->device,
                                                format_bytes(static_cast<double>(refused->bytes)));
  return fmt::format("The program ran out of memory{}{}.", request,
                     ending.empty() ? "" : (request.empty() ? " and " : ", and ") + ending);
}

}  // namespace gpuinject::analyze
