#include "analyze/analysis/host/sights.h"

namespace gpuinject::analyze {
namespace {

using schema::HostState;

template <class Sample>
std::span<const Sample> samples_in(const BigVector<Sample>& samples, Interval time) {
  const auto from = [&](Time start) { return std::ranges::lower_bound(samples, start, {}, &Sample::time); };
  return {from(time.start), from(time.end)};
}

}  // namespace

std::map<Index, Sights> sights_in(const Process& process, Interval time) {
  std::map<Index, Sights> threads;
  for (const HostSample& sample : samples_in(process.host_samples, time))
    threads[sample.thread][sample.time].stack = sample.stack;
  for (const ThreadState& sample : samples_in(process.thread_states, time)) {
    Sight& sight = threads[sample.thread][sample.time];
    sight = {sight.stack, sample.state, sample.holder};
  }
  return threads;
}

Activities innermost_activities(const Places& places, Index stack) {
  return stack == kNone ? 0 : places.facts().of_frame(places.trace().stacks[stack].frame);
}

HostState state_of(const Places& places, const Sight& sight) {
  const Activities innermost = innermost_activities(places, sight.stack);
  return sight.state.value_or((innermost & kSleeps) != 0           ? HostState::kSleep
                              : (innermost & kWaitsForSocket) != 0 ? HostState::kSocket
                              : (innermost & kWaitsForLock) != 0   ? HostState::kLock
                                                                   : HostState::kRunning);
}

bool is_own_lock(const Places& places, const Sight& sight) {
  return sight.stack == kNone ||
         (innermost_activities(places, sight.stack) & (kWaitsForLock | kMayBlock | kAwaitsWork)) != 0;
}

// A server's loop is on the stack of its handlers too, so only the frames inside the user's own count.
Activities wait_for_work(const Places& places, const Sight& sight) {
  const HostState state = state_of(places, sight);
  if (sight.stack == kNone || (state != HostState::kLock && state != HostState::kSocket)) return 0;
  const std::vector<StackNode>& stacks = places.trace().stacks;
  const Index user = places.user_frame(sight.stack);
  Activities found = 0;
  for (Index node = sight.stack; node != kNone; node = stacks[node].caller) {
    found |= places.facts().of_frame(stacks[node].frame);
    if (stacks[node].frame == user) break;
  }
  return found & (kAwaitsWork | kServes);
}

}  // namespace gpuinject::analyze
