// Graphs are rebuilt, modules loaded or code compiled after warm-up, or whole processes start again and
// again.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/diagnosis/job.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool has(const CallName& call, std::string_view word) { return call.name.find(word) != std::string::npos; }

// Collects set-up calls into episodes, each of which ends when work is submitted again.
class SetupTracker {
 public:
  explicit SetupTracker(const ProcessAnalysis& analysis)
      : fix(analysis.process), places(analysis.places), analysis_(analysis) {}

  void add(Index index, const Call& call) {
    const CallKind kind = analysis_.process.kind_of(call);
    if (kind == CallKind::kGetter ||
        !analysis_.process.threads[analysis_.process.thread_of(call)].submits_work)
      return;
    const Time gap = previous_end_ == -kForever ? 0 : std::max<Time>(call.start - previous_end_, 0);
    previous_end_ = std::max(previous_end_, call.end);
    if (call.first_operation != kNone) {
      if (++submissions_ > kMostSubmissionsBeforeCapture || kind == CallKind::kGraphLaunch)
        allocations_.clear();
      return end_episode();
    }
    if (!capturing_ && (kind == CallKind::kAllocate || kind == CallKind::kFree)) {
      allocations_.push_back(index);
      submissions_ = 0;
    }
    if (!capturing_ && kind != CallKind::kGraphBuild && kind != CallKind::kModuleLoad) return;

    const CallName& name = analysis_.trace.name_of(analysis_.process, call);
    const bool loads = kind == CallKind::kModuleLoad &&
                       (has(name, "ModuleLoad") || has(name, "LibraryLoad") || has(name, "Link"));
    const bool gap_is_setup =
        capturing_ || (loads && gap >= kShortestCompile) || (episode_cost_ > 0 && gap < kShortHostGap);
    const Time cost = call.duration() + (gap_is_setup ? gap : 0);
    fix.edit_call(index, Edits::kNoCall | (gap_is_setup ? Edits::kNoGapBefore : 0));
    if (episode_cost_ == 0) episode_start_ = call.end - cost;
    episode_cost_ += cost;
    (kind == CallKind::kModuleLoad ? module_time : graph_time) += cost;
    if (kind == CallKind::kGraphBuild)
      capturing_ = has(name, "BeginCapture") || (capturing_ && !has(name, "EndCapture"));
    if (has(name, "BeginCapture")) take_allocations();
    if (loads || has(name, "Instantiate") || has(name, "ExecUpdate")) maker_ = index;
    teardowns += has(name, "Unload") || has(name, "Destroy") ? 1 : 0;
  }

  void end_episode() {
    if (maker_ != kNone) {
      const Time made = analysis_.process.calls[maker_].start;
      extent = {std::min(extent.start, made), made};
      episodes.add({episode_start_, episode_start_ + episode_cost_});
      places.with(figures_of(0, episode_cost_)).add_call(analysis_.process, maker_, episode_cost_);
    }
    episode_cost_ = 0;
    maker_ = kNone;
  }

  Edits fix;
  PlaceTally places;
  Instances episodes;
  Interval extent{kForever, -kForever};
  Time graph_time = 0;
  Time module_time = 0;
  int64_t teardowns = 0;

 private:
  // A framework gives back the memory of the old graph, and takes that of the new one, just before a capture.
  void take_allocations() {
    for (const Index call : std::exchange(allocations_, {})) {
      fix.edit_call(call, Edits::kNoCall);
      episode_cost_ += analysis_.own_time(call);
      graph_time += analysis_.own_time(call);
    }
  }

  const ProcessAnalysis& analysis_;
  std::vector<Index> allocations_;
  int submissions_ = 0;  // since the last of them
  Time previous_end_ = -kForever;
  Time episode_start_ = 0;
  Time episode_cost_ = 0;
  Index maker_ = kNone;
  bool capturing_ = false;
};

std::optional<Candidate> find_repeated_setup(const ProcessAnalysis& analysis) {
  SetupTracker setup(analysis);
  analysis.for_each_call([&](Index index, const Call& call) { setup.add(index, call); });
  setup.end_episode();
  const int64_t count = setup.episodes.count();
  Finding finding = setup.episodes.finding(analysis);
  const std::span<const Step> steady = analysis.steps.steady();
  const bool inside_loop = steady.size() >= 2 && finding.instance.start > steady.front().host.end &&
                           finding.instance.start < steady.back().host.end;
  if (count == 0 || !(inside_loop || (count >= kFewestEpisodes && setup.teardowns >= kFewestEpisodes - 1)))
    return {};

  const bool graphs = setup.graph_time > setup.module_time;
  finding.concerned = setup.graph_time + setup.module_time;
  finding.title =
      fmt::format("{} {} after warm-up{}", graphs ? "A graph is built" : "Code is compiled or loaded",
                  counted(count, "time"), analysis.per_step(count));
  finding.places = setup.places.places();
  finding.evidence = fmt::format("{} of {}", format_duration(setup.places.typical(finding.places).time(0)),
                                 graphs ? "capturing and instantiating" : "compiling and loading");
  finding.advice =
      graphs ? "build the graph once and launch it again; change only its parameters between launches"
             : "load or compile once and keep the result; if shapes vary, pad them to a few sizes";
  finding.assumption = "what is built each time can be reused";
  finding.verdict = Verdict::kDriverBound;
  finding.reason = graphs ? "the host builds its CUDA graphs again and again"
                          : "the host keeps compiling or loading code after warm-up";
  const auto holds_all = [&](const Step& step) {
    return step.host.start <= setup.extent.start && setup.extent.end <= step.host.end;
  };
  if (!graphs && std::ranges::any_of(steady, holds_all)) {
    finding.standing = Standing::kRemark;
    finding.title = "Code is compiled or loaded in one step after warm-up";
    finding.advice = "nothing, if that step is the first to need it; or run such a step once during warm-up";
    finding.verdict.reset();
  }
  return Candidate{std::move(finding), std::move(setup.fix)};
}

std::optional<Candidate> find_restarts(const Job& job) {
  Instances restarts;
  for (const Interval restart : job.restarts()) restarts.add(restart);
  if (restarts.count() == 0) return {};
  Finding finding = restarts.finding(*job.analyses()[job.run.main_process()]);
  finding.saving = restarts.total();
  finding.title = fmt::format("A process ends and the next starts up {}", counted(restarts.count(), "time"));
  finding.evidence = fmt::format("{} from the end of one's work until the next is under way",
                                 format_duration(restarts.mean()));
  finding.advice = "do all the work in one process, or keep a worker alive and hand it each task";
  finding.assumption = "the processes start up alike, so once is enough";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "its processes run one after another, and each has to start up";
  return Candidate{std::move(finding)};
}

}  // namespace

Cause repeated_setup_cause() {
  return {.name = "repeated_setup",
          .in_process = find_repeated_setup,
          .in_job = find_restarts,
          .preference = kFixOfWholeLoop};
}

}  // namespace gpuinject::analyze
