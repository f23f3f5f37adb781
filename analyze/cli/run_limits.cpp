#include "analyze/cli/run_limits.h"

#include <fmt/core.h>

#include <cmath>
#include <sstream>

#include "analyze/analysis/thresholds.h"
#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/suggest.h"
#include "analyze/base/units.h"
#include "analyze/cli/typed_values.h"

namespace gpuinject::analyze {
namespace {

enum class Kind : uint8_t { kShare, kTime, kTimeOrShare, kCount };

// One number of a run, with a ceiling.
struct Quantity {
  const char* option;
  Kind kind;
  const char* subject;
  const char* help;
  // Nanoseconds, a share or a count.
  double (*measure)(const RunProfile&);
  bool of_a_step = false;
};

template <double Profile::*member>
double a_step(const RunProfile& run) {
  return (*run.per_step).*member;
}

template <Time RunProfile::*member>
double time_of(const RunProfile& run) {
  return static_cast<double>(run.*member);
}

constexpr Quantity kQuantities[] = {
    {"--max-gpu-idle", Kind::kShare, "GPU idle share", "The GPU's idle share, without start-up and shut-down",
     [](const RunProfile& run) { return share_of(run.steady.gpu_idle, run.steady.wall); }},
    {"--max-stall-time", Kind::kTimeOrShare, "Stall time",
     "The time that the host waits for the GPU, such as 2s or 20%", time_of<&RunProfile::stall_time>},
    {"--max-stall-idle", Kind::kTimeOrShare, "GPU idle time after stalls",
     "The GPU idle time that follows from those waits", time_of<&RunProfile::stall_idle>},
    {"--max-waits-per-step", Kind::kCount, "Waits a step",
     "Waits in a steady step; neighbouring waits count once", a_step<&Profile::waits>, true},
    {"--max-launches-per-step", Kind::kCount, "Launches a step",
     "Launches in a steady step; a graph counts once", a_step<&Profile::launches>, true},
    {"--max-step-time", Kind::kTime, "Step time", "The mean time of a steady step",
     [](const RunProfile& run) { return run.per_step->time.mean; }, true},
    {"--max-wall-time", Kind::kTime, "Wall time", "The time of the whole run", time_of<&RunProfile::wall>}};

double parse_count(const std::string& option, const std::string& text) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number < 0) throw UserError(fmt::format("{} takes a number, not '{}'", option, text));
  return *number;
}

double parse_ceiling(const std::string& option, Kind kind, const std::string& text) {
  if (kind == Kind::kCount) return parse_count(option, text);
  if (kind == Kind::kShare) return parse_share(option, text);
  const Time time = parse_duration(option, text);
  if (time < 0) throw UserError(fmt::format("{} takes a time that is not negative, not '{}'", option, text));
  return static_cast<double>(time);
}

std::string format_amount(double amount, Kind kind) {
  if (kind == Kind::kShare) return fmt::format("{:.3g}%", amount * 100);
  return kind == Kind::kCount ? format_number(amount) : format_duration(std::llround(amount));
}

// A loop of round trips or of tiny launches has a period of its own, which would pass any limit on a step.
std::string why_no_steps(const RunProfile& run) {
  if (!run.per_step) return "the trace has no steps";
  const bool is_faulty_loop =
      std::any_of(run.findings.begin(), run.findings.end(),
                  [](const Finding& finding) { return finding.cause->is_inner_loop; });
  const Time period = std::llround(run.per_step->time.mean);
  if (!run.step_range.empty() || !is_faulty_loop || period >= kShortestLikelyStep) return "";
  return fmt::format("the launches repeat every {}, which looks like a loop inside a step",
                     format_duration(period));
}

Limit ceiling_on(const Quantity& quantity, const std::string& text) {
  const bool as_share = quantity.kind == Kind::kTimeOrShare && text.ends_with('%');
  const Kind kind = as_share ? Kind::kShare : quantity.kind;
  const double ceiling = parse_ceiling(quantity.option, kind, text);
  const auto value_of = [kind](double amount) {
    return kind == Kind::kShare || kind == Kind::kCount ? Value(amount) : Value(std::llround(amount));
  };
  return [=](const RunProfile& run) {
    Outcome outcome{.check = std::string(quantity.option).substr(2), .limit = value_of(ceiling)};
    if (const std::string why = quantity.of_a_step ? why_no_steps(run) : ""; !why.empty()) {
      outcome.message =
          fmt::format("{} cannot be measured, since {}. Mark each step with an NVTX range named 'step'.",
                      quantity.subject, why);
      return outcome;
    }
    const double measured = quantity.measure(run);
    const double amount = as_share ? share_of(std::llround(measured), run.wall) : measured;
    outcome.passed = amount <= ceiling;
    outcome.value = value_of(amount);
    outcome.message = fmt::format("{}: {}, {} the limit of {}.", quantity.subject,
                                  format_amount(amount, kind), outcome.passed ? "within" : "over", text);
    if (quantity.of_a_step)
      outcome.message += fmt::format(" There are {}, {}.", counted(static_cast<int64_t>(run.steps), "step"),
                                     run.origin_of_steps());
    return outcome;
  };
}

Limit absence_of(const std::string& cause) {
  const std::vector<std::string> causes = cause_names();
  if (std::find(causes.begin(), causes.end(), cause) == causes.end()) {
    throw UserError(fmt::format("--forbid: there is no cause '{}'.{}\nThe causes are: {}", cause,
                                did_you_mean(cause, causes), joined(causes, ", ")));
  }
  return [cause](const RunProfile& run) {
    for (const Finding& finding : run.findings) {
      if (!finding.cause->answers_to(cause)) continue;
      const std::string where = finding.places.empty() ? "" : " (" + finding.places[0].label + ")";
      return Outcome{"forbid", false, finding.count, cause,
                     fmt::format("Found {}: {}{}.", cause, finding.title, where)};
    }
    return Outcome{"forbid", true, 0, cause, fmt::format("No finding of {}.", cause)};
  };
}

}  // namespace

std::vector<Option> limit_options() {
  constexpr const char* kValues[] = {"PERCENT", "TIME", "LIMIT", "N"};
  std::vector<Option> options;
  for (const Quantity& quantity : kQuantities) {
    options.push_back({quantity.option, kValues[static_cast<size_t>(quantity.kind)], quantity.help});
  }
  options.push_back({.name = "--forbid",
                     .value = "CAUSE",
                     .help = "Causes that no finding may have, such as round_trips,early_wait",
                     .suggestions = cause_names()});
  return options;
}

std::vector<Limit> limits_of(const Invocation& invocation) {
  std::vector<Limit> limits;
  for (const Quantity& quantity : kQuantities) {
    for (const std::string& text : invocation.values(quantity.option))
      limits.push_back(ceiling_on(quantity, text));
  }
  for (const std::string& list : invocation.values("--forbid")) {
    std::istringstream causes(list + ",");
    for (std::string cause; std::getline(causes, cause, ',');) limits.push_back(absence_of(cause));
  }
  return limits;
}

Outcome check_usable(const RunProfile& run, const std::string& role) {
  const Completeness& state = run.completeness;
  Outcome outcome{.check = role, .passed = state.complete && state.lossless && run.why_empty.empty()};
  if (outcome.passed) {
    outcome.message = fmt::format("The {} is complete and holds GPU work.", role);
  } else if (!state.complete || !state.lossless) {
    outcome.message = fmt::format("The {} {}. {}", role, state.complete ? "lacks records" : "is incomplete",
                                  joined(state.warnings));
  } else {
    outcome.message = fmt::format("The {} is empty. {}", role, run.why_empty);
  }
  return outcome;
}

}  // namespace gpuinject::analyze
