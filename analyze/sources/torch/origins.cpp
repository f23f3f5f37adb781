#include "analyze/sources/torch/origins.h"

#include <fmt/core.h>

#include <map>

namespace gpuinject::analyze::torch {
namespace {

using schema::kUnknown;

constexpr std::string_view kModulePrefix = "nn.Module: ";
constexpr std::string_view kBackwardPrefix = "autograd::engine::evaluate_function: ";
constexpr size_t kDeepestSpan = 256;
constexpr size_t kMostForwardSites = 1 << 18;

constexpr std::pair<std::string_view, int64_t> kElementBytes[] = {
    {"Float", 4}, {"Half", 2}, {"BFloat16", 2}, {"Double", 8}, {"Long", 8},          {"Int", 4},
    {"Short", 2}, {"Byte", 1}, {"Char", 1},     {"Bool", 1},   {"Float8_e4m3fn", 1}, {"Float8_e5m2", 1}};

// The profiler knows a module only as its class and a number, such as Linear_7. Its path is made of classes,
// with a number where its parent has several of one: Block.3.Mlp.Linear.1.
class ModuleTree {
 public:
  size_t enter(size_t parent, std::string_view instance) {
    const auto [entry, is_new] = indexes_.try_emplace({parent, std::string(instance)}, modules_.size());
    if (is_new) {
      const std::string type(instance.substr(0, instance.rfind('_')));
      modules_.push_back({parent, type, siblings_[{parent, type}]++});
    }
    return entry->second;
  }

  std::string path(size_t index) {
    std::string path;
    for (; index != 0; index = modules_[index].parent) {
      const Module& module = modules_[index];
      const bool is_numbered = siblings_[{module.parent, module.type}] > 1;
      path.insert(0, module.type + (is_numbered ? fmt::format(".{}", module.number) : "") +
                         (path.empty() ? "" : "."));
    }
    return path;
  }

 private:
  struct Module {
    size_t parent = 0;
    std::string type;
    int64_t number = 0;
  };

  std::vector<Module> modules_{1};
  std::map<std::pair<size_t, std::string>, size_t> indexes_;
  std::map<std::pair<size_t, std::string>, int64_t> siblings_;
};

struct ForwardSite {
  size_t module = 0;
  int64_t stack = kUnknown;
};

struct OpenOperator {
  int64_t end_ns = 0;
  int64_t sequence_number = kUnknown;
  schema::Origin origin;
  ForwardSite site;
};

// Goes through spans and launches in the order of time, so that a forward pass comes before its backward one.
class OriginSweep {
 public:
  explicit OriginSweep(schema::Writer& writer) : writer_(writer) {}

  // The columns are a thread, its process, a start and an end. A span goes on with its name, shapes,
  // arguments and sequence number; a launch has no end, and other things in the last three and after them.
  void run(schema::Statement events) {
    std::map<int64_t, std::vector<OpenOperator>> threads;
    while (events.step()) {
      std::vector<OpenOperator>& open = threads[events.integer(0)];
      while (!open.empty() && open.back().end_ns <= events.integer(2)) open.pop_back();
      if (events.integer(3) == kUnknown) {
        add_launch(open, events);
      } else if (open.size() < kDeepestSpan) {
        open.push_back(opened(open.empty() ? OpenOperator{} : open.back(), events));
      }
    }
  }

 private:
  OpenOperator opened(OpenOperator span, const schema::Statement& row) {
    const std::string_view name = row.text(4);
    span.end_ns = row.integer(3);
    span.sequence_number = kUnknown;
    const std::pair sequence(row.integer(1), row.integer(7));
    if (name.starts_with(kModulePrefix)) {
      span.site = {modules_.enter(span.site.module, name.substr(kModulePrefix.size()))};
    } else if (name.starts_with(kBackwardPrefix)) {
      span.origin = {.operator_name = std::string(name.substr(kBackwardPrefix.size()))};
      span.origin.backward = span.origin.operator_name;
      // A node with no number accumulates the gradient that the one before it computed.
      if (sequence.second >= 0) last_backward_ = forward_[sequence];
      span.site = last_backward_;
    } else {
      span.origin = {std::string(name), span.origin.backward, "", std::string(row.text(5)),
                     std::string(row.text(6))};
      if (sequence.second < 0 || !span.origin.backward.empty()) return span;
      if (forward_.size() >= kMostForwardSites) forward_.erase(forward_.begin());
      span.sequence_number = sequence.second;
      forward_[sequence] = span.site;
    }
    return span;
  }

  void add_launch(const std::vector<OpenOperator>& open, const schema::Statement& row) {
    if (open.empty() && row.integer(7) == kUnknown) return;
    OpenOperator inner = open.empty() ? OpenOperator{} : open.back();
    if (inner.site.stack == kUnknown) inner.site.stack = row.integer(6);
    for (const OpenOperator& span : open) {
      if (span.sequence_number != kUnknown)
        forward_[{row.integer(1), span.sequence_number}].stack = inner.site.stack;
    }
    inner.origin.module = modules_.path(inner.site.module);
    inner.origin.message_bytes = row.integer(7);
    inner.origin.communicator = row.integer(8);
    inner.origin.ranks = row.integer(9);
    writer_.add(
        schema::CallOrigin{schema::ProcessId{row.integer(1)}, row.integer(2), row.integer(5),
                           writer_.origins().origin(inner.origin, schema::StackId{inner.site.stack})});
  }

  schema::Writer& writer_;
  ModuleTree modules_;
  std::map<std::pair<int64_t, int64_t>, ForwardSite> forward_;  // by process and sequence number
  ForwardSite last_backward_;
};

}  // namespace

LaunchOrigins::LaunchOrigins(schema::Database& database, schema::Writer& writer)
    : database_(database),
      writer_(writer),
      spans_(database, "origin_span", 7),
      messages_(database, "message", 5) {
  database.execute(R"(
    CREATE TEMP TABLE origin_span (thread_id, start_ns, end_ns, name_id, shapes_id, arguments_id, sequence_number);
    CREATE TEMP TABLE message (process_id INTEGER, correlation_id INTEGER, bytes, communicator, ranks))");
}

void LaunchOrigins::add_span(schema::ThreadId thread, int64_t start_ns, int64_t end_ns, const Event& event) {
  if (end_ns == kUnknown ||
      (event.category == Category::kPythonFunction && !event.name.starts_with(kModulePrefix)))
    return;
  std::string shapes;
  std::string arguments;
  for (const Input& input : event.inputs) {
    if (schema::is_element_type(input.type) && std::ranges::count(input.sizes, kUnknown) == 0)
      schema::add_shape(input.type, input.sizes, shapes);
    // The tracer leaves out real numbers too.
    if (schema::needs_arguments(event.name) && !input.value.empty() &&
        input.value.find('.') == std::string::npos)
      arguments.append(arguments.empty() ? "" : ";").append(input.value);
  }
  const auto id = [&](const std::string& text) {
    return text.empty() ? kUnknown : static_cast<int64_t>(writer_.catalog().string(text));
  };
  spans_.add(thread, start_ns, end_ns, id(event.name), id(shapes), id(arguments), event.sequence_number);
}

void LaunchOrigins::add_kernel(schema::ProcessId process, const Event& event) {
  const auto* type =
      std::ranges::find(kElementBytes, event.element_type, [](const auto& entry) { return entry.first; });
  const auto [fewer, more] = std::minmax(event.elements_in, event.elements_out);
  const int64_t elements = fewer > 0 ? fewer : more;
  if (type != std::end(kElementBytes) && elements >= 0 && elements < INT64_MAX / type->second)
    messages_.add(process, event.correlation, elements * type->second, event.group, event.group_size);
}

void LaunchOrigins::store() {
  spans_.flush();
  messages_.flush();
  constexpr std::string_view kSpans = R"(
    SELECT s.thread_id, t.process_id, s.start_ns, s.end_ns, n.text, (SELECT text FROM raw_string WHERE id = s.shapes_id),
      (SELECT text FROM raw_string WHERE id = s.arguments_id), s.sequence_number, NULL, NULL, s.rowid
    FROM origin_span s JOIN raw_thread t ON t.id = s.thread_id JOIN raw_string n ON n.id = s.name_id)";
  constexpr std::string_view kLaunches = R"(
    SELECT s.thread_id, t.process_id, c.start_ns, NULL, NULL, c.correlation_id, k.stack_id, m.bytes, m.communicator, m.ranks, 0
    FROM raw_call c JOIN raw_site s ON s.id = c.site_id JOIN raw_thread t ON t.id = s.thread_id
    JOIN raw_string n ON n.id = s.name_id AND (n.text GLOB '*Launch*Kernel*' OR n.text GLOB '*Mem[cs][pe][yt]*')
    LEFT JOIN raw_call_stack k ON k.thread_id = s.thread_id AND k.correlation_id = c.correlation_id
    LEFT JOIN message m ON m.process_id = t.process_id AND m.correlation_id = c.correlation_id
    WHERE c.start_ns NOT NULL AND c.correlation_id NOT NULL)";
  constexpr std::string_view kOrder = "ORDER BY 3, 4 DESC, 11";
  OriginSweep sweep(writer_);
  // A module's path depends on siblings that come later.
  sweep.run({database_, fmt::format("{} WHERE n.text GLOB '{}*' {}", kSpans, kModulePrefix, kOrder)});
  sweep.run({database_, fmt::format("{} UNION ALL {} {}", kSpans, kLaunches, kOrder)});
}

}  // namespace gpuinject::analyze::torch
