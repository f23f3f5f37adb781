#include "analyze/sources/torch/event.h"

#include <cstring>
#include <utility>

#include "analyze/sources/import_target.h"

namespace gpuinject::analyze::torch {
namespace {

constexpr int kDecimalsOfMicrosecond = 3;
constexpr size_t kMostInputs = 32;

// Names are as `folded` gives them. The second of a pair is from PyTorch 1.8 to 1.12.
constexpr std::pair<std::string_view, Category> kCategories[] = {
    {"cpuop", Category::kOperator},
    {"operator", Category::kOperator},
    {"cudaruntime", Category::kCall},
    {"runtime", Category::kCall},
    {"gpumemcpy", Category::kMemcpy},
    {"memcpy", Category::kMemcpy},
    {"gpumemset", Category::kMemset},
    {"memset", Category::kMemset},
    {"kernel", Category::kKernel},
    {"cudadriver", Category::kCall},
    {"cudasync", Category::kSync},
    {"cudaevent", Category::kEventRecord},
    {"userannotation", Category::kAnnotation},
    {"pythonfunction", Category::kPythonFunction},
    {"overhead", Category::kOverhead},
    {"cudaprofilerrange", Category::kCounterRange}};

constexpr std::pair<std::string_view, int64_t EventNumbers::*> kArguments[] = {
    {"correlation", &Event::correlation},
    {"device", &Event::device},
    {"indevice", &Event::device},
    {"context", &Event::context},
    {"incontext", &Event::context},
    {"stream", &Event::stream},
    {"bytes", &Event::bytes},
    {"addr", &Event::address},
    {"deviceid", &Event::device},
    {"devicetype", &Event::device_type},
    {"totalallocated", &Event::allocated_bytes},
    {"totalreserved", &Event::reserved_bytes},
    {"registersperthread", &Event::registers},
    {"sharedmemory", &Event::shared_bytes},
    {"graphid", &Event::graph},
    {"graphnodeid", &Event::graph_node},
    {"estimated", &Event::estimated},
    {"fromdevice", &Event::from_device},
    {"todevice", &Event::to_device},
    {"eventid", &Event::event},
    {"waitoncudaeventid", &Event::event},
    {"sequencenumber", &Event::sequence_number},
    {"inmsgnelems", &Event::elements_in},
    {"outmsgnelems", &Event::elements_out},
    {"processgroupname", &Event::group},
    {"groupsize", &Event::group_size},
    {"waitonstream", &Event::event_stream},
    {"waitoncudaeventrecordcorrid", &Event::event_correlation}};

Category category_named(std::string_view name) {
  const std::string key = folded(name);
  for (const auto& [known, category] : kCategories) {
    if (key == known) return category;
  }
  return Category::kOther;
}

// Old versions write lanes as "stream 7".
int64_t lane_number(std::string_view text) { return parse_scaled(text.substr(text.rfind(' ') + 1), 0); }

// Besides a number, a pid can be like "[TP01] 4200", "rank1_4200" or "4200 (rank 1)".
void read_pid(std::string_view text, Event& event) {
  event.pid = parse_scaled(text, 0);
  if (event.pid != schema::kUnknown) return;
  constexpr std::string_view kDigits = "0123456789";
  std::string rest(text);
  if (const size_t close = rest.find(']'); rest.starts_with('[') && close != std::string::npos) {
    event.rank_label = rest.substr(0, close + 1);
    rest.erase(0, close + 1);
  } else if (const char* word = strcasestr(rest.c_str(), "rank")) {
    const size_t start = word - rest.c_str();
    const size_t end = rest.find_first_not_of(kDigits, rest.find_first_of(kDigits, start));
    event.rank_label = rest.substr(start, end - start);
    rest.erase(start, end - start);
  }
  const size_t start = rest.find_first_of("-0123456789");
  if (start == std::string::npos) return;
  event.pid = parse_scaled(rest.substr(start, rest.find_first_not_of(kDigits, start + 1) - start), 0);
}

void read_dimensions(JsonReader& json, std::array<int64_t, 3>& sizes) {
  size_t axis = 0;
  json.elements([&] {
    if (axis == 0) sizes.fill(1);
    const int64_t size = json.number();
    if (axis < sizes.size()) sizes[axis++] = size;
  });
}

void read_call_stack(JsonReader& json, std::string& stack) {
  if (!json.at_array()) {
    stack = json.text();
    return;
  }
  json.elements([&] {
    const std::string_view frame = json.text();
    if (stack.size() < kLongestJsonText) stack.append(frame).append(";");
  });
}

// Each property of the inputs is an array of its own.
template <class Read>
void read_inputs(JsonReader& json, Event& event, Read read) {
  size_t index = 0;
  json.elements([&] {
    if (index == kMostInputs) return json.skip();
    event.inputs.resize(std::max(event.inputs.size(), index + 1));
    read(event.inputs[index++]);
  });
}

void read_sizes(JsonReader& json, Input& input) {
  json.elements([&] {
    const int64_t size = json.number();
    if (input.sizes.size() < kMostInputs) input.sizes.push_back(size);
  });
}

void read_argument(JsonReader& json, std::string_view key, Event& event) {
  for (const auto& [known, member] : kArguments) {
    if (key != known) continue;
    event.*member = json.number();
    return;
  }
  if (key == "grid") return read_dimensions(json, event.grid);
  if (key == "block") return read_dimensions(json, event.block);
  if (key == "callstack") return read_call_stack(json, event.call_stack);
  if (key == "inputdims") return read_inputs(json, event, [&](Input& input) { read_sizes(json, input); });
  if (key == "inputtype") return read_inputs(json, event, [&](Input& input) { input.type = json.word(); });
  if (key == "concreteinputs")
    return read_inputs(json, event, [&](Input& input) { input.value = json.text(); });
  if (key != "name" && key != "dtype") return json.skip();
  std::string& text = key == "name" ? event.given_name : event.element_type;
  text = json.text();
}

}  // namespace

void read_event(JsonReader& json, Event& event) {
  static_cast<EventNumbers&>(event) = {};
  event.category = Category::kOther;
  event.name.clear();
  event.rank_label.clear();
  event.given_name.clear();
  event.call_stack.clear();
  event.element_type.clear();
  event.inputs.clear();
  std::string phase = "x";
  Category legacy_lane = Category::kOther;  // torch.autograd.profiler without Kineto has no categories
  json.members([&](std::string_view key) {
    if (key == "ph") {
      phase = folded(json.word());
    } else if (key == "cat") {
      event.category = category_named(json.word());
    } else if (key == "name") {
      event.name = json.text();
    } else if (key == "pid") {
      const std::string_view lane = json.word();
      if (lane == "CPU functions") legacy_lane = Category::kOperator;
      if (lane == "CUDA functions") legacy_lane = Category::kLegacyGpuTime;
      read_pid(lane, event);
    } else if (key == "tid") {
      event.tid = lane_number(json.text());
    } else if (key == "ts") {
      event.ts_ns = json.number(kDecimalsOfMicrosecond);
    } else if (key == "dur") {
      event.duration_ns = json.number(kDecimalsOfMicrosecond);
    } else if (key == "args") {
      json.members([&](std::string_view argument) { read_argument(json, argument, event); });
    } else {
      json.skip();
    }
  });
  if (legacy_lane != Category::kOther) event.category = legacy_lane;
  if (phase == "m") {
    event.category = Category::kMetadata;
  } else if (event.name == "[memory]" || event.name == "[OutOfMemory]") {
    event.category = Category::kTensor;
  } else if (phase != "x" && event.category != Category::kEventRecord) {
    event.category = Category::kOther;
  }
}

}  // namespace gpuinject::analyze::torch
