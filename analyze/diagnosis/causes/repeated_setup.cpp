// Graphs are rebuilt, modules loaded or code compiled after warm-up.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

// Host time this long just before a module is loaded is taken for compiling it.
constexpr Time kShortestCompile = 1 * kMillisecond;

bool has(const CallName& call, std::string_view word) { return call.name.find(word) != std::string::npos; }

// Collects set-up calls into episodes, each of which ends when work is submitted again.
class SetupTracker {
 public:
  explicit SetupTracker(const Subject& subject)
      : fix(subject.process), places(subject.places), subject_(subject) {}

  void add(Index index, const Call& call) {
    const CallKind kind = subject_.process.kind_of(call);
    if (kind == CallKind::kGetter || !subject_.process.threads[subject_.process.thread_of(call)].submits_work)
      return;
    const Time gap = previous_end_ == -kForever ? 0 : std::max<Time>(call.start - previous_end_, 0);
    previous_end_ = std::max(previous_end_, call.end);
    if (call.first_operation != kNone) return end_episode();
    if (!capturing_ && kind != CallKind::kGraphBuild && kind != CallKind::kModuleLoad) return;

    const CallName& name = subject_.trace.name_of(subject_.process, call);
    const bool loads = kind == CallKind::kModuleLoad &&
                       (has(name, "ModuleLoad") || has(name, "LibraryLoad") || has(name, "Link"));
    const bool gap_is_setup =
        capturing_ || (loads && gap >= kShortestCompile) || (episode_cost_ > 0 && gap < kShortHostGap);
    const Time cost = call.duration() + (gap_is_setup ? gap : 0);
    fix.edit_call(index, Change::kNoCall | (gap_is_setup ? Change::kNoGapBefore : 0));
    if (episode_cost_ == 0) episode_start_ = call.end - cost;
    episode_cost_ += cost;
    (kind == CallKind::kModuleLoad ? module_time : graph_time) += cost;
    if (kind == CallKind::kGraphBuild)
      capturing_ = has(name, "BeginCapture") || (capturing_ && !has(name, "EndCapture"));
    if (loads || has(name, "Instantiate") || has(name, "ExecUpdate")) maker_ = index;
    teardowns += has(name, "Unload") || has(name, "Destroy") ? 1 : 0;
  }

  void end_episode() {
    if (maker_ != kNone) {
      episodes.add({episode_start_, episode_start_ + episode_cost_});
      places.add_call(subject_.process, maker_, episode_cost_);
    }
    episode_cost_ = 0;
    maker_ = kNone;
  }

  Change fix;
  PlaceTally places;
  Instances episodes;
  Time graph_time = 0;
  Time module_time = 0;
  int64_t teardowns = 0;

 private:
  const Subject& subject_;
  Time previous_end_ = -kForever;
  Time episode_start_ = 0;
  Time episode_cost_ = 0;
  Index maker_ = kNone;
  bool capturing_ = false;
};

}  // namespace

std::optional<Suspect> find_repeated_setup(const Subject& subject) {
  SetupTracker setup(subject);
  subject.for_each_call([&](Index index, const Call& call) { setup.add(index, call); });
  setup.end_episode();
  // One load in a program, or in the phase after its loop, is that code's own warm-up.
  constexpr int64_t kFewestEpisodes = 3;
  const int64_t count = setup.episodes.count();
  Finding finding = setup.episodes.finding(subject);
  const std::span<const Step> steady = subject.steps.steady();
  const bool inside_loop = steady.size() >= 2 && finding.instance.start > steady.front().host.end &&
                           finding.instance.start < steady.back().host.end;
  if (count == 0 || !(inside_loop || (count >= kFewestEpisodes && setup.teardowns >= kFewestEpisodes - 1)))
    return {};

  const bool graphs = setup.graph_time > setup.module_time;
  finding.concerned = setup.graph_time + setup.module_time;
  finding.title =
      fmt::format("{} {} after warm-up{}", graphs ? "A graph is built" : "Code is compiled or loaded",
                  counted(count, "time"), subject.per_step(count));
  finding.evidence = fmt::format("{} of {}", format_duration(finding.concerned / count),
                                 graphs ? "capturing and instantiating" : "compiling and loading");
  finding.advice =
      graphs ? "build the graph once and launch it again; change only its parameters between launches"
             : "load or compile once and keep the result; if shapes vary, pad them to a few sizes";
  finding.assumption = "what is built each time can be reused";
  finding.places = setup.places.places();
  finding.verdict = Verdict::kDriverBound;
  finding.reason = graphs ? "the host builds its CUDA graphs again and again"
                          : "the host keeps compiling or loading code after warm-up";
  return Suspect{std::move(finding), std::move(setup.fix)};
}

}  // namespace gpuinject::analyze
