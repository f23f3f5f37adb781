// The numbers by which the analyses judge, each with its reason. docs/findings.md repeats those that users
// meet.
#pragma once

#include "analyze/base/intervals.h"

namespace gpuinject::analyze {

// ---- Waits

// Host time between two calls up to this belongs to making those calls, and a graph removes it. More is host
// work.
inline constexpr Time kShortHostGap = 100 * kMicrosecond;
// Of a longer gap between two launches, less and less counts as launching, and from this length on nothing
// does. So a few microseconds more or less change no verdict.
inline constexpr Time kLongHostGap = 500 * kMicrosecond;

constexpr Time launching_part_of(Time gap) {
  return std::clamp<Time>(kShortHostGap * (kLongHostGap - gap) / (kLongHostGap - kShortHostGap), 0,
                          std::max<Time>(gap, 0));
}

// How long a wait may take to return after its work has ended. The rest is the driver's own time.
inline constexpr Time kWakeUpAllowance = 50 * kMicrosecond;
// How far the GPU's clock may be ahead of the host's.
inline constexpr Time kClockTolerance = 5 * kMicrosecond;
// Up to this size, a copy's time is latency rather than bandwidth.
inline constexpr int64_t kSmallCopyBytes = 64 << 10;
// A call that is not known to block must be held this long to count as a wait: quicker ones outlast kernels
// by chance.
inline constexpr Time kShortestUnexpectedWait = 100 * kMicrosecond;
// A launch takes 3 to 10 µs where the queue has room.
inline constexpr Time kShortestBlockedLaunch = 12 * kMicrosecond;
// The queue holds about 1,000 launches, and fewer where they have large arguments.
inline constexpr size_t kShallowestFullQueue = 256;
// A loop that waits in each step has fewer graphs in flight than this.
inline constexpr size_t kFewestQueuedLaunches = 8;
// A kernel's first launch that takes this long is loading its module.
inline constexpr Time kShortestLazyLoad = 1 * kMillisecond;
// A few launches can outlast their kernels by chance, without CUDA_LAUNCH_BLOCKING.
inline constexpr int64_t kFewestBlockingLaunches = 10;
// Work that starts this long after it could have, behind a host function, was held by that function.
inline constexpr Time kShortestHostFunction = 20 * kMicrosecond;
// Covers a loop that sleeps for a millisecond between polls.
inline constexpr Time kLongestPauseInPolling = 2 * kMillisecond;
// An allocator checks an event or two in passing, without waiting.
inline constexpr uint32_t kFewestPolls = 3;
// A helper thread that is handed a wait begins it within a slice of the scheduler.
inline constexpr Time kLongestHandOff = 5 * kMillisecond;
// A thread that makes a call this soon after a helper's wait has ended was woken by it.
inline constexpr Time kPromptResumption = 200 * kMicrosecond;

// A library that is woken by a host function is back at work within this time.
inline constexpr Time kLongestWakeUp = 1 * kMillisecond;

// ---- The host outside CUDA

// Samples of a long stretch come ever more seldom, but at least this often.
inline constexpr Time kLongestPauseInEpisode = 250 * kMillisecond;
// The library's line that is shown under the user's is the innermost that holds this much of the time.
inline constexpr double kShareInside = 2.0 / 3;
// Fewer timed convolutions in a row are no search.
inline constexpr size_t kFewestTrials = 3;
// A backward pass that launches nothing for this long is not working out its next launch.
inline constexpr Time kShortestWaitForRanks = 2 * kMillisecond;

// ---- Steps

// Fewer repetitions are no loop.
inline constexpr size_t kFewestRepetitions = 3;
// A loop is the program's main one only if what its repetitions have in common is most of the launches.
inline constexpr double kLeastExplainedByLoop = 0.5;
// A loop that is quicker and has fewer operations, such as a round trip, is the inside of a step, if there is
// a loop around it.
inline constexpr Time kShortestLikelyStep = 1 * kMillisecond;
inline constexpr int64_t kFewestOperationsInStep = 8;
// Launches, copies and waits in all, for each copy or wait of a loop of round trips.
inline constexpr int64_t kOperationsInTrip = 3;
// A step may skip its wait now and then, but most have one.
inline constexpr double kShareThatExchange = 0.75;
// A loop with more exchanges inside a model's forward pass than this, for each one outside, is the model's
// layers.
inline constexpr int64_t kMostExchangesInModel = 8;
// Counts of repetitions within this factor are one loop cut in two ways; the next loop out has at most half
// as many.
inline constexpr double kSameLoop = 1.6;
// Up to so many repetitions in each of an outer loop's are its unequal parts, if they explain less than the
// next share of what it does.
inline constexpr double kMostPartsOfStep = 8;
inline constexpr double kExplainedByParts = 0.8;
// A step is slow from this many times the median on.
inline constexpr double kSlowStep = 1.5;
// An early step that is slow by less than this share of the loop may pass for warm-up with no evidence.
inline constexpr double kHarmlessWarmUp = 0.05;
// Code is loaded for the first optimizer step or the first log within this share of the steps.
inline constexpr double kFirstUsesShare = 0.125;
// Work beside the loops is no start-up or shut-down if it computes this many times as much as they do.
inline constexpr Time kFarMoreComputing = 2;
// Steps stand for the main part if they take this much of it.
inline constexpr double kMainLoopShare = 0.75;
// A shorter loop beside the main one belongs to start-up or shut-down.
inline constexpr size_t kFewestStepsOfPhase = 8;
// A tuner tries each module that it has compiled for less long than this.
inline constexpr Time kLongestPauseInSetUp = 100 * kMillisecond;
// Slow steps that outnumber the quick ones among this many, as in an epoch with a cold cache, are no warm-up
// but how the program runs.
inline constexpr size_t kEarlySteps = 21;
// A compiler may run in the first step and again in the third.
inline constexpr size_t kQuickStepsThatEndWarmUp = 2;

// ---- Servers and slow instances

// With fewer requests, neither their arrivals nor their median tell anything.
inline constexpr size_t kFewestRequests = 8;
// Waits for a producer that works flat out are about equal. For random arrivals, the upper quartile of the
// waits is nearly five times the lower, and for bursts the mean is far above the median.
inline constexpr double kSpreadOfArrivals = 2;
// Even a busy server finds its queue empty after this share of the requests. If far fewer come singly, what
// repeats is a part of a request, such as a token.
inline constexpr double kLeastShareOfLoneRequests = 0.2;
// A thread that calls CUDA is sampled within this time, so one that was not did not yet, or no longer, exist.
inline constexpr Time kLongestUnsampledPause = 10 * kMillisecond;
// A root must account for this much of the time that an instance takes beyond the typical one.
inline constexpr double kShareThatExplains = 0.5;
// Recording a graph's nodes was measured to cost from half of this to all of it, for each.
inline constexpr Time kCostOfSampledNode = 850;
// Switching to nodes and collecting their records, which a lone sample pays besides.
inline constexpr Time kCostOfSample = 100 * kMicrosecond;
// From this many times the typical bytes, threads or launches on, an input is larger.
inline constexpr double kLargerInput = 1.5;
// So many instances stand for the typical one, and at most the next number of slow ones are explained.
inline constexpr size_t kTypicalInstances = 24;
inline constexpr size_t kMostSlowInstances = 500;
// Medians of windows differ by a few percent by chance. A slower one takes this many times as long.
inline constexpr double kSlowerWindow = 1.1;

// ---- Growing memory

// Caches, workspaces and an optimizer's state fill early, so this first part of a loop is not looked at.
inline constexpr double kShareOfLoopThatFills = 0.25;
// A cache also rises at each input that is the largest so far, but seldom this often after that first part.
// Where memory ran out, the next number is enough.
inline constexpr size_t kFewestRises = 6;
inline constexpr size_t kFewestRisesBeforeFailure = 3;
// Nor do chance rises keep one pace. So many are enough if the pace between each two is within the next share
// of the overall one.
inline constexpr size_t kFewestEvenRises = 4;
inline constexpr double kSpreadOfEvenRises = 0.2;
// Growth in a shorter part of the loop may be one round of something that is cleared regularly.
inline constexpr double kLeastShareOfLoopThatGrows = 0.4;
// Growth has stopped if nothing has risen for this many times the usual distance between two rises.
inline constexpr size_t kLongestRestInStairs = 3;
// Memory is levelling off if it grows more slowly than this in the later half. A cache that follows the
// largest input has about 0.5.
inline constexpr double kLeastPaceOfGrowth = 0.7;
// If so many of the rises come with a larger launch than any before, the inputs are growing. Inputs of random
// sizes soon stop setting records.
inline constexpr double kShareOfRisesFromInput = 0.7;
// Less is a list of losses or the like, and far from any limit.
inline constexpr int64_t kLeastGrowthBytes = 32'000'000;
// With no loop, growth must last this long to be more than start-up. That time is cut into the next number of
// slices.
inline constexpr Time kShortestGrowthWithoutLoop = 10 * kSecond;
inline constexpr int64_t kSlicesWithoutLoop = 100;
// Further steps are joined, since more slices would not change the rate.
inline constexpr size_t kMostGrowthSlices = 2000;
// Few jobs are as short as this. Nor is a trace often more than the next part of its job.
inline constexpr Time kSoonOutOfMemory = 600 * kSecond;
inline constexpr int64_t kSoonInLengthsOfGrowth = 10;
// A line that gains less of the growth is not named.
inline constexpr double kLeastShareOfGrowth = 0.1;

// ---- The replay

// Typical delays, for the dependencies that did not show in the measured times.
inline constexpr Time kLaunchLatency = 3 * kMicrosecond;
inline constexpr Time kGapInStream = 1 * kMicrosecond;
inline constexpr Time kGapInGraph = 600;
inline constexpr Time kQuickCall = 3 * kMicrosecond;
// Launches block once about this many are queued, as measured on an H100.
inline constexpr uint32_t kQueueDepth = 1024;
// A thread that is silent for this long, while another works and then stops, was waiting for that one.
inline constexpr Time kShortestHandOver = 20 * kMicrosecond;
// An operation that starts later than this after all that it is known to wait for was waiting for something
// else.
inline constexpr Time kUnexplainedDelay = 10 * kMicrosecond;

// ---- Ranks

// The ends of one collective differ by this much on its ranks, so nearer ends are equally together.
inline constexpr Time kEndNoise = 5 * kMicrosecond;
// Two ends are together if they differ by at most this and a quarter of the longer collective.
inline constexpr Time kEndTolerance = 100 * kMicrosecond;
// Two clocks that NTP does not steer drift apart by up to one part in this many.
inline constexpr Time kClockDrift = 5000;
// Offsets whose fit is within this much of the best are not told apart by it.
inline constexpr double kAboutAsWell = 0.9;
// Fewer collectives can be made to end together by chance, so they set no clock.
inline constexpr int64_t kFewestForClocks = 8;
// Records are not moved by less, which is how far ends can differ on one clock.
inline constexpr Time kSmallestClockShift = 200 * kMicrosecond;
// The first collective only shows who started last, and one pause is set aside, so fewer leave too little.
inline constexpr size_t kFewestToCompare = 4;
// With no collectives to tie ranks together, their steps differ by nearly this much by chance.
inline constexpr double kLeastLongerSteps = 0.10;
// A late rank stands out by this many times the distance from the median to a quartile. For normal noise
// that is 5.4 deviations, which a job of 100,000 ranks seldom reaches by chance.
inline constexpr Time kLeastSpreads = 8;

// ---- Verdicts and findings

// Runs differ by about 1%, so a finding that concerns less of the time than this is left out.
inline constexpr double kSmallestShare = 0.02;
// Tracing that takes this much of the time changes what the trace shows, and a setting is named that would
// spare the next share of its cost.
inline constexpr double kDistortingTracerShare = 0.15;
inline constexpr double kWorthCheaperSetting = 0.15;
// A finding worth this much of the time is the answer, whatever else the GPU does.
inline constexpr double kDecisiveShare = 0.2;
// With no such finding, the verdict is about the GPU's work if it is clearly busy for longer than it is idle.
inline constexpr double kBusyShare = 0.6;
// A process or a GPU with this many times less work than the busiest only ran a probe or a stray kernel.
inline constexpr Time kNegligibleWorkRatio = 50;
// Where fixes save the same time, their savings compete with these weights. A general fix, such as "remove
// the host's work", saves at least as much as any fix of a part of that work, so a specific fix wins if it
// saves two fifths as much. The small steps between the weights only set an order: a loop of round trips
// or of captures holds allocations, an allocation is a slow call, and moving a wait is less work than a
// graph, which is less than a rewrite.
// A change of algorithm comes before all of these, and before a quicker way to do the work that it would
// remove.
inline constexpr double kFixOfAlgorithm = 6;
inline constexpr double kFixOfWholeLoop = 2.6;
inline constexpr double kSpecificFix = 2.5;
inline constexpr double kFixOfOneCall = 2.2;
inline constexpr double kFixByReordering = 1.25;
inline constexpr double kFixByGraph = 1.2;
inline constexpr double kGeneralFix = 1;

// A root is told before a cause that overlaps it, unless that is worth this many times as much.
inline constexpr Time kWorthBeforeRoot = 4;

// ---- Hardware counters

// A kernel's rates are given once its launches tell as much as this many samples of it alone.
inline constexpr double kFewestCounterSamples = 2;
// Or once they are sure to within this, taking a sample to be off by at least the next. A rate this far
// outside 0 to 1 shows that the kernel's neighbours were not told apart from it.
inline constexpr double kCounterTolerance = 0.1;
inline constexpr double kCounterNoise = 0.02;
// SAXPY reaches this share of the memory's bandwidth. Little is left to gain from the next on, and below the
// last no unit is what holds a kernel back.
inline constexpr double kReachableRoof = 0.9;
inline constexpr double kAtRoof = 0.75;
inline constexpr double kFarFromRoof = 0.4;
// Scattered accesses fetch whole sectors for single values, which keeps a cache up to this busy.
inline constexpr double kBusyCache = 0.6;
// A kernel that sleeps, or waits at barriers, stays far below this share of the L2 cache's peak.
inline constexpr double kSomeCacheTraffic = 0.05;

// ---- Causes

// allocation_churn: fewer allocations are set-up.
inline constexpr int64_t kFewestChurnAllocations = 4;
// cpu_starved: any thread on a busy host waits for a core for a few percent of the time.
inline constexpr double kLeastShareStarved = 0.1;
// early_wait: nearly every program waits once a step and then launches the next, which is worth telling only
// if it costs this much.
inline constexpr double kLeastShareWithoutHostWork = 0.3;
// early_wait: from the end of a wait until the GPU has work again, if that takes the launch of a graph.
inline constexpr Time kLongestRestart = 200 * kMicrosecond;
// low_occupancy: from about a third of the warps on, most kernels hide their latencies.
inline constexpr double kLowOccupancy = 0.34;
// low_occupancy: the gain is uncertain, so the kernel must take this much of the time.
inline constexpr double kDominantShare = 0.25;
// low_occupancy: less local memory, or fewer registers, mean a call's stack or an indexed array, not spills.
inline constexpr int64_t kSpillBytes = 256;
inline constexpr int64_t kRegistersWhenSpilling = 64;
// memory_access: the gain is uncertain, so the kernel must take this much of the time; and it is taken to use
// at least the next share of some roof.
inline constexpr double kLeastShareOfScatteredKernel = 0.1;
inline constexpr double kLeastUseOfRoof = 0.04;
// needless_transfers: a host that spends more of an exchange outside CUDA does something with the data.
inline constexpr double kMostHostWorkInExchange = 0.25;
// no_tensor_cores, misaligned_shapes: a product takes this long on any cores.
inline constexpr Time kShortestProduct = 8 * kMicrosecond;
// no_tensor_cores: with this share of a role's time in TF32, the program has allowed it.
inline constexpr double kShareThatShowsTf32 = 0.1;
// no_tensor_cores: a library takes tiles this narrow for thin matrices, whose products mostly wait for
// memory. They get the next share of a large product's gain, and convolutions, which then need transposes,
// the last.
inline constexpr int kNarrowTile = 32;
inline constexpr double kGainOfNarrowProducts = 0.2;
inline constexpr double kGainOfConvolutions = 0.55;
// op_by_op: a jitted step calls a few small functions beside its main one, and an operator is a kernel or
// two.
inline constexpr int64_t kFewestModulesInStep = 8;
inline constexpr int64_t kFewestModulesInAll = 100;
inline constexpr int64_t kMostKernelsInOperator = 3;
// op_by_op: with few modules, tracing must take this much of the time.
inline constexpr double kLeastShareInterpreting = 0.2;
// op_by_op: a longer stretch with no frame of JAX is the user's own work, which jit does not remove.
inline constexpr Time kLongestDispatch = 5 * kMillisecond;
// pageable_copy: below this, a copy's duration says little about the bus.
inline constexpr int64_t kLargeCopyBytes = 1 << 20;
// per_tensor_loop: a layer has fewer elementwise kernels in a row, and an update fewer kinds of them.
inline constexpr size_t kFewestLaunchesInTensorLoop = 48;
inline constexpr size_t kMostOperatorsInTensorLoop = 20;
// per_tensor_loop: weights and biases differ this much in size, and the slices of a stencil's one array do
// not.
inline constexpr int64_t kSpreadOfTensorSizes = 8;
// per_tensor_loop: about how many tensors PyTorch fits into the arguments of one launch.
inline constexpr int64_t kTensorsInOneLaunch = 48;
// recompilation: one compile after warm-up is that code's first use.
inline constexpr int64_t kFewestRecompilations = 2;
// repeated_setup: host time this long just before a module is loaded is taken for compiling it.
inline constexpr Time kShortestCompile = 1 * kMillisecond;
// repeated_setup: PyTorch fills the state of its random numbers between emptying its cache and a capture.
inline constexpr int kMostSubmissionsBeforeCapture = 4;
// repeated_setup: outside a loop, a load or two are that code's own warm-up.
inline constexpr int64_t kFewestEpisodes = 3;
// round_trips: a step may well read a loss and a metric or two. This many in a burst or in a step, and the
// next number in all, are a loop.
inline constexpr size_t kFewestTrips = 4;
inline constexpr int64_t kFewestTripsInAll = 32;
// round_trips: where the steps are only guessed, one copy a step is a fault only if it is as small as a few
// scalars.
inline constexpr int64_t kLargestScalarBytes = 256;
// round_trips: trips form a burst if no more time than this, and no more kernel time than the next, lies
// between them.
inline constexpr Time kLongestTrip = 1 * kMillisecond;
inline constexpr Time kMostKernelTimeInTrip = 50 * kMicrosecond;
// round_trips: more kernels between two trips are the program's real work, which batching the reads will not
// remove.
inline constexpr int kMostKernelsToBatch = 2;
// slow_call: some call is always the slowest, so it must take this much of the time.
inline constexpr double kSlowCallShare = 0.05;
// slow_call: a few allocations are set-up, however slow.
inline constexpr int64_t kFewestSlowAllocations = 8;
// small_grid: a shorter kernel is mostly latency, which more blocks do not shorten.
inline constexpr Time kLongKernel = 100 * kMicrosecond;
// small_grid: a grid that takes more of the multiprocessors has less than four times to gain.
inline constexpr double kMostOfGpuUsed = 0.25;
// small_grid: the gain is uncertain, so such kernels must take this much of the time.
inline constexpr double kSmallGridShare = 0.1;
// throttled: a GPU's clock moves by a few percent all the time. It must fall below this share of the full
// one, for the next share of the time.
inline constexpr double kThrottledClock = 0.9;
inline constexpr double kLeastShareThrottled = 0.1;
// tiny_launches: a graph's own launch costs as much as two others.
inline constexpr size_t kShortestChain = 3;
// tiny_launches: where the host keeps ahead on the whole, a graph still closes the small gaps between
// kernels. That alone is no fault.
inline constexpr double kLeastShareWhenHostIsAhead = 0.1;
// tiny_launches: a call this quick between two launches, such as the recording of an event, would become part
// of the graph.
inline constexpr Time kLongestCallInGraph = 20 * kMicrosecond;
// unfused_attention: scaling, masks, casts and dropout come to fewer kernels than this.
inline constexpr size_t kMostKernelsInAttention = 16;
// unfused_attention: a fused kernel's time over that of the two products alone, by their kind, on an H200.
// The products write and read the whole matrix; in float32 the fused kernel has no TF32.
inline constexpr double kFusedOverHalf = 0.55;
inline constexpr double kFusedOverMisaligned = 0.25;
inline constexpr double kFusedOverFloat32 = 1.1;
inline constexpr double kFusedOverTf32 = 3;
// unfused_kernels: a shorter kernel is mostly latency, and its data stays in the cache.
inline constexpr Time kShortestArrayPass = 8 * kMicrosecond;
// unfused_kernels: a residual sum and its activation are no chain, and a compiler splits a very long one.
inline constexpr size_t kFewestKernelsFused = 3;
inline constexpr size_t kMostKernelsFused = 12;
// unfused_kernels: Adam makes 7 passes over the parameters' size when fused, and about 21 when not.
inline constexpr double kFusedOptimizerShare = 1.0 / 3;
// unfused_kernels: every eager model has some chains, so fusing them must save this much.
inline constexpr double kLeastShareOfFusion = 0.05;

}  // namespace gpuinject::analyze
