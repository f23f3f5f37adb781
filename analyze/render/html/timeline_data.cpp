#include "analyze/render/html/timeline_data.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/analysis/knowledge/frame_origin.h"
#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/analysis/places/user_code.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/render/html/thinning.h"

namespace gpuinject::analyze::html {
namespace {

constexpr int64_t kMostPieces = 200'000;

constexpr const char* kTones[] = {"step", "range",      "launch", "wait", "call",   "stall", "kernel",
                                  "copy", "collective", "gap",    "hole", "sample", "state"};

std::string describe_launch(const KernelConfig& config) {
  const schema::LaunchConfig& launch = config.launch;
  std::vector<std::string> parts;
  if (config.blocks() > 0)
    parts.push_back(fmt::format("grid {}×{}×{}", launch.grid_x, launch.grid_y, launch.grid_z));
  if (config.threads_per_block() > 0)
    parts.push_back(fmt::format("block {}×{}×{}", launch.block_x, launch.block_y, launch.block_z));
  if (launch.registers != kUnknown) parts.push_back(counted(launch.registers, "register"));
  const int64_t shared = config.shared_bytes();
  if (shared > 0) parts.push_back(format_bytes(static_cast<double>(shared)) + " shared");
  return joined(parts, " · ");
}

bool is_estimated(const Span& span) { return span.operation != nullptr && span.operation->is_estimated; }

// Numbers the distinct things that spans refer to, in the order of first use.
template <class Key>
class Dictionary {
 public:
  template <class Describe>
  int64_t number(const Key& key, Describe describe) {
    const auto [entry, is_new] = numbers_.try_emplace(key, std::ssize(entries_));
    if (is_new) entries_.push_back(describe());
    return entry->second;
  }
  Json json() const { return json_array(entries_); }

 private:
  std::map<Key, int64_t> numbers_;
  std::vector<Json> entries_;
};

class Encoder {
 public:
  explicit Encoder(const Run& run) : trace_(run.trace), places_(run.places()) {}

  Json encode(const Lane& lane, const std::vector<Piece>& pieces) {
    const Process& process = trace_.processes[lane.process];
    Time previous = 0;
    const Json rows = json_array(pieces, [&](const Piece& piece) {
      return row(process, piece, piece.span.time.start - std::exchange(previous, piece.span.time.start));
    });
    return json_object({{"process", to_json(lane.process)},
                        {"group", to_json(group_of(process))},
                        {"label", to_json(label_of(process, lane))},
                        {"level", to_json(lane.level)},
                        {"callsOf", to_json(lane.kind == LaneKind::kCalls ? Value(lane.owner) : Value())},
                        {"rows", rows}});
  }

  Json names() const { return names_.json(); }
  Json launches() const { return launches_.json(); }
  Json stacks() const { return stacks_.json(); }

 private:
  // [time since the last start, duration, name], then for
  //   merged spans: minus their count, their summed time;
  //   GPU work: its bytes or the number of its launch configuration, and if its call is known the time since
  //   that
  //     began and its thread;
  //   others: their amount, if any.
  Json row(const Process& process, const Piece& piece, Time since) {
    const Span& span = piece.span;
    std::string text = fmt::format("[{},{},{}", since, span.time.length(), name_number(span));
    if (piece.count > 1) {
      text += fmt::format(",{},{}", -piece.count, piece.busy);
    } else if (const Operation* operation = span.operation) {
      text += fmt::format(
          ",{}", span.tone == Tone::kCopy ? std::max<int64_t>(operation->bytes, 0) : launch_of(*operation));
      if (operation->call != kNone) {
        const Call& call = process.calls[operation->call];
        text += fmt::format(",{},{}", operation->start - call.start, process.thread_of(call));
      }
    } else if (span.amount > 0) {
      text += fmt::format(",{}", span.amount);
    }
    return {text + "]"};
  }

  int64_t name_number(const Span& span) {
    return names_.number({span.tone, span.name, is_estimated(span)}, [&] { return name_of(span); });
  }

  int64_t launch_of(const Operation& operation) {
    return launches_.number({operation.config, operation.origin}, [&] {
      const Origin& origin = trace_.origin(operation.origin);
      std::vector<std::string> parts{origin.module, operator_kind(origin),
                                     origin.backward.empty() ? "" : "backward",
                                     origin.shapes_vary ? describe_shapes(origin) : origin.shapes};
      std::erase(parts, "");
      return tuple(operation.config == kNone ? "" : describe_launch(trace_.configs[operation.config]),
                   joined(parts, " · "), stack_of(origin));
    });
  }

  // Only the lines of the user and of a library's model, since the framework's are the same everywhere.
  int64_t stack_of(const Origin& origin) {
    return stacks_.number(origin.stack, [&] {
      std::vector<std::string> labels;
      for (Index stack = origin.stack; stack != kNone; stack = trace_.stacks[stack].caller) {
        const Index frame = trace_.stacks[stack].frame;
        if (places_.user_frame(stack) == frame || origin_of(trace_.frames[frame]) == FrameOrigin::kPackage)
          labels.push_back(frame_label(trace_.frames[frame]));
      }
      return to_json(joined(labels, " ← "));
    });
  }

  Json name_of(const Span& span) const {
    const char* tone = kTones[static_cast<size_t>(span.tone)];
    switch (span.tone) {
      case Tone::kStep:
        return tuple(tone, span.name == 1 ? "warm-up step" : "step");
      case Tone::kRange:
        return tuple(tone, trace_.range_names[span.name].name);
      case Tone::kLaunch:
      case Tone::kWait:
      case Tone::kCall:
        return tuple(tone, trace_.call_names[span.name].name);
      case Tone::kStall:
        return tuple(tone, "stall");
      case Tone::kGap:
        return tuple(tone, "GPU idle");
      case Tone::kHole:
        return tuple(tone, "not recorded");
      case Tone::kSample: {
        const Index own = places_.user_frame(span.name);
        const std::string innermost = frame_label(trace_.frames[trace_.stacks[span.name].frame]);
        const std::string label = own == kNone ? innermost : frame_label(trace_.frames[own]);
        return tuple(tone, label,
                     label == innermost ? label : fmt::format("{}, inside {}", label, innermost));
      }
      case Tone::kState:
        return tuple(tone, analyze::name_of(static_cast<Why>(span.name)).title);
      default: {
        const OperationName& name = trace_.operation_names[span.name];
        return tuple(tone, is_estimated(span) ? name.short_name + " (estimated)" : name.short_name,
                     name.name);
      }
    }
  }

  static std::string group_of(const Process& process) {
    constexpr size_t kLongestCommand = 100;
    const std::string command =
        cut_in_middle(terminal_text(process.info.command, false), kLongestCommand, false);
    return command.empty() ? process.label() : process.label() + " · " + command;
  }

  static std::string label_of(const Process& process, const Lane& lane) {
    const auto name_or = [](const std::string& name, const std::string& otherwise) {
      constexpr size_t kLongestName = 40;
      return name.empty() ? otherwise : cut_in_middle(terminal_text(name, false), kLongestName, false);
    };
    if (lane.on_thread()) {
      const Thread& thread = process.threads[lane.owner];
      const char* what = lane.kind == LaneKind::kRanges    ? "ranges"
                         : lane.kind == LaneKind::kSamples ? "samples"
                         : lane.kind == LaneKind::kStates  ? "state"
                         : lane.kind == LaneKind::kCalls   ? "calls"
                                                           : "stalls";
      return fmt::format("{} · {}", what, name_or(thread.name, fmt::format("thread {}", thread.tid)));
    }
    if (lane.kind == LaneKind::kStream) {
      const Stream& stream = process.streams[lane.owner];
      return fmt::format(
          "GPU {} · {}", std::max<int64_t>(stream.device, 0),
          name_or(stream.name, stream.id == kUnknown ? "stream" : fmt::format("stream {}", stream.id)));
    }
    if (lane.kind != LaneKind::kGaps) return lane.kind == LaneKind::kSteps ? "steps" : "holes";
    const auto on_gpu = [&](const Stream& stream) { return stream.gpu == lane.owner; };
    const auto stream = std::find_if(process.streams.begin(), process.streams.end(), on_gpu);
    return stream == process.streams.end()
               ? "GPU idle"
               : fmt::format("GPU {} · idle", std::max<int64_t>(stream->device, 0));
  }

  const Trace& trace_;
  const Places& places_;
  Dictionary<std::tuple<Tone, Index, bool>> names_;
  Dictionary<std::pair<Index, Index>> launches_;  // by configuration and origin
  Dictionary<Index> stacks_;
};

// The steady step nearest to the median, with the one after it.
std::optional<Interval> typical_steps(const Run& run) {
  const Steps& steps = run.main_steps();
  const std::span<const Step> steady = steps.steady();
  if (steady.empty()) return {};
  const auto typical =
      std::min_element(steady.begin(), steady.end(), [&](const Step& left, const Step& right) {
        return std::abs(left.time.length() - steps.median) < std::abs(right.time.length() - steps.median);
      });
  return Interval{typical->time.start, (typical + 1 == steady.end() ? typical : typical + 1)->time.end};
}

std::vector<Highlight> highlights_of(const Run& run, const std::optional<Interval>& typical) {
  const Trace& trace = run.trace;
  std::vector<Highlight> highlights;
  for (const Finding& finding : run.diagnosis().findings) {
    if (finding.instance.length() > 0) highlights.push_back({finding.process, finding.instance});
  }
  const Interval whole = trace.window.hull();
  const Time middle = whole.start + whole.length() / 2;
  highlights.push_back({run.main_process(), typical.value_or(Interval{middle, middle})});
  return highlights;
}

Json interval_json(Interval interval) { return tuple(interval.start, interval.end); }

// The GPUs' busy share in thousandths, over equal parts of the trace.
Json busy_profile(const Timeline& timeline, Interval whole) {
  constexpr Time kParts = 600;
  const auto edge = [&](Time part) {
    return whole.start + whole.length() / kParts * part + whole.length() % kParts * part / kParts;
  };
  std::vector<Json> shares;
  for (Time part = 0; part < kParts; ++part) {
    const Interval time{edge(part), edge(part + 1)};
    double share = 0;
    for (const Index gpu : timeline.used_gpus) {
      share += share_of(timeline.busy[gpu].overlap(time), time.length()) /
               static_cast<double>(timeline.used_gpus.size());
    }
    shares.push_back(to_json(static_cast<int64_t>(std::ceil(share * 1000))));
  }
  return json_array(shares);
}

}  // namespace

Json timeline_data(const Run& run, size_t most_bytes) {
  const Trace& trace = run.trace;
  const Timeline& timeline = run.timeline();
  const Interval whole = trace.window.hull();
  const std::optional<Interval> typical = typical_steps(run);
  const auto source = [&](const SpanVisitor& visit) { for_each_span(run, visit); };
  // Long names can make a piece cost more than it usually does.
  for (int64_t budget = kMostPieces;;) {
    const Thinned thinned = thin(source, whole, highlights_of(run, typical), budget);
    Encoder encoder(run);
    const Json lanes = json_array(
        thinned.lanes, [&](const auto& entry) { return encoder.encode(entry.first, entry.second); });
    Json data = json_object({{"whole", interval_json(whole)},
                             {"typical", typical ? interval_json(*typical) : Json()},
                             {"busy", busy_profile(timeline, whole)},
                             {"detail", json_array(thinned.detail, interval_json)},
                             {"spans", to_json(thinned.spans)},
                             {"merged", to_json(thinned.merged)},
                             {"lanesLeftOut", to_json(thinned.lanes_left_out)},
                             {"spansLeftOut", to_json(thinned.spans_left_out)},
                             {"shortestGap", to_json(kShortestGapShown)},
                             {"names", encoder.names()},
                             {"launches", encoder.launches()},
                             {"stacks", encoder.stacks()},
                             {"lanes", lanes}});
    if (data.text.size() <= most_bytes || budget == 0) return data;
    budget =
        std::min(budget, thinned.spans) * static_cast<int64_t>(most_bytes) / std::ssize(data.text) * 3 / 4;
  }
}

}  // namespace gpuinject::analyze::html
