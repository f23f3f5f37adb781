#include "analyze/sources/torch/stacks.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "analyze/sources/torch/json_reader.h"

namespace gpuinject::analyze::torch {
namespace {

using schema::kUnknown;

constexpr size_t kDeepestStack = 512;
constexpr int64_t kSamplePeriodNs = 100'000;

// Built-in functions and the markers of modules have no place in the source, and give nothing.
std::optional<schema::Frame> parse_frame(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = name.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  const int64_t line = parse_scaled(name.substr(open + 1, close - open - 1), 0);
  if (line == kUnknown) return std::nullopt;
  return schema::Frame{.language = "python",
                       .function = std::string(name.substr(close + 3)),
                       .file = std::string(name.substr(0, open)),
                       .line = line > 0 ? line : kUnknown};
}

// Follows the spans that are open on one thread, the outermost first.
class OpenSpans {
 public:
  struct Span {
    int64_t end_ns;
    int64_t frame;
    int64_t stack;  // given for an operator; for a function, known once it has been needed
  };

  OpenSpans(schema::StackWriter& stacks, schema::ThreadId thread) : stacks_(stacks), thread_(thread) {}

  schema::ThreadId thread() const { return thread_; }

  void move_to(int64_t time_ns) {
    for (; !spans_.empty() && spans_.back().end_ns <= time_ns; spans_.pop_back())
      sample_until(spans_.back().end_ns);
    sample_until(time_ns);
  }

  void add_call(int64_t end_ns, int64_t correlation_id) {
    sampled_ns_ = std::max(sampled_ns_, end_ns);
    if (!spans_.empty() && correlation_id != kUnknown)
      stacks_.add(schema::CallStack{thread_, correlation_id, stack()});
  }

  void open(Span span) {
    if (spans_.size() < kDeepestStack) spans_.push_back(span);
  }

 private:
  // A long stretch with one stack is one sample. Short ones are sampled at the ticks of a clock.
  void sample_until(int64_t end_ns) {
    const int64_t start_ns = std::exchange(sampled_ns_, std::max(sampled_ns_, end_ns));
    if (spans_.empty() || end_ns <= start_ns || end_ns / kSamplePeriodNs == start_ns / kSamplePeriodNs)
      return;
    const int64_t length_ns = end_ns - start_ns;
    stacks_.add(
        schema::HostSample{thread_, start_ns + length_ns / 2, stack(), std::max(length_ns, kSamplePeriodNs)});
  }

  schema::StackId stack() {
    if (spans_.back().stack == kUnknown) {
      std::vector<schema::FrameId> frames;
      for (auto span = spans_.rbegin(); span != spans_.rend(); ++span) {
        if (span->frame != kUnknown) frames.push_back(schema::FrameId{span->frame});
      }
      spans_.back().stack = static_cast<int64_t>(stacks_.stack(frames));
    }
    return schema::StackId{spans_.back().stack};
  }

  schema::StackWriter& stacks_;
  schema::ThreadId thread_;
  int64_t sampled_ns_ = kUnknown;
  std::vector<Span> spans_;
};

}  // namespace

PythonStacks::PythonStacks(schema::Database& database, schema::Writer& writer)
    : database_(database), stacks_(writer.stacks()), spans_(database, "python_span", 5) {
  database.execute("CREATE TEMP TABLE python_span (thread_id, start_ns, end_ns, frame_id, stack_id)");
}

void PythonStacks::add_function(schema::ThreadId thread, int64_t start_ns, int64_t end_ns,
                                std::string_view name) {
  const std::optional<schema::Frame> frame = parse_frame(name);
  if (!frame || end_ns == kUnknown) return;
  spans_.add(thread, start_ns, end_ns, stacks_.frame(*frame), kUnknown);
  has_spans_ = true;
}

void PythonStacks::add_operator(schema::ThreadId thread, int64_t start_ns, int64_t end_ns,
                                std::string_view stack) {
  std::vector<schema::FrameId> frames;
  while (!stack.empty() && frames.size() < kDeepestStack) {
    const size_t end = std::min(stack.find(';'), stack.size());
    if (const auto frame = parse_frame(stack.substr(0, end))) frames.push_back(stacks_.frame(*frame));
    stack.remove_prefix(std::min(end + 1, stack.size()));
  }
  if (frames.empty() || end_ns == kUnknown) return;
  spans_.add(thread, start_ns, end_ns, kUnknown, stacks_.stack(frames));
  has_spans_ = true;
}

void PythonStacks::store() {
  if (!has_spans_) return;
  spans_.flush();
  // A call has no end in the third column, so it sorts after the spans that begin with it.
  schema::Statement events(database_, R"(
    SELECT thread_id, start_ns, end_ns, frame_id, stack_id, rowid, NULL FROM python_span
    UNION ALL
    SELECT s.thread_id, c.start_ns, NULL, NULL, NULL, c.correlation_id, c.start_ns + c.duration_ns
    FROM raw_unpacked_call c JOIN raw_site s ON s.id = c.site_id
    WHERE c.start_ns IS NOT NULL
    ORDER BY 1, 2, 3 DESC, 6)");
  std::optional<OpenSpans> open;
  while (events.step()) {
    const schema::ThreadId thread{events.integer(0)};
    if (open && open->thread() != thread) open->move_to(schema::kLatestTime);
    if (!open || open->thread() != thread) open.emplace(stacks_, thread);
    open->move_to(events.integer(1));
    if (const int64_t end_ns = events.integer(2); end_ns != kUnknown) {
      open->open({end_ns, events.integer(3), events.integer(4)});
    } else {
      open->add_call(events.integer(6), events.integer(5));
    }
  }
  if (open) open->move_to(schema::kLatestTime);
}

}  // namespace gpuinject::analyze::torch
