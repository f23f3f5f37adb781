#include "analyze/analysis/operators/messages.h"

#include <map>

#include "analyze/analysis/knowledge/library.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

constexpr Patterns kInParts = "*AllGather* *ReduceScatter*";

}  // namespace

double Messages::bytes_per_second() const { return share_of(bytes, typical) * kSecond; }

double Messages::bus_bytes_per_second() const {
  const double passed_on = ranks > 0 ? share_of(ranks - 1, ranks) : 1;
  return bytes_per_second() * (matches("*AllReduce*", collective) ? 2 * passed_on
                               : matches(kInParts, collective)    ? passed_on
                                                                  : 1);
}

std::vector<Messages> messages_of(const Trace& trace) {
  using Key = std::tuple<std::string_view, int64_t, int64_t, int64_t>;
  std::map<Key, Messages> all;
  for (const Process& process : trace.processes) {
    std::map<Key, std::vector<Time>> times;
    for (const Operation& operation : process.operations) {
      const Origin& origin = trace.origin(operation.origin);
      if (operation.selected && origin.message_bytes >= 0 && trace.name_of(operation).communicates)
        times[{origin.operator_name, origin.message_bytes, origin.ranks, origin.communicator}].push_back(
            operation.duration());
    }
    for (const auto& [key, own] : times) {
      auto [name, bytes, ranks, communicator] = key;
      if (ranks > 0 && matches(kInParts, name) && __builtin_mul_overflow(bytes, ranks, &bytes)) continue;
      Messages& messages =
          all.try_emplace(key, Messages{std::string(name), bytes, ranks, communicator, 0, 0, kForever})
              .first->second;
      messages.calls += std::ssize(own);
      messages.total += std::reduce(own.begin(), own.end());
      messages.typical = std::min(messages.typical, median(own));
    }
  }
  std::vector<Messages> result;
  result.reserve(all.size());
  for (auto& entry : all) result.push_back(std::move(entry.second));
  std::ranges::stable_sort(result, std::greater(), &Messages::total);
  return result;
}

}  // namespace gpuinject::analyze
