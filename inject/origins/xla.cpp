#include "inject/origins/xla.h"

#include <algorithm>
#include <charconv>

namespace gpuinject::inject {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string_view text_or_none(const std::string* text) {
  return text != nullptr ? *text : std::string_view();
}

// A title is like "Thunk:#name=mlp/dot_general,hlo_op=gemm_fusion.2#".
std::string_view title_field(std::string_view title, std::string_view key) {
  for (const char before : {'#', ','}) {
    const size_t at = title.find(before + std::string(key) + '=');
    if (at == kNowhere) continue;
    title.remove_prefix(at + key.size() + 2);
    return title.substr(0, title.find_first_of(",#"));
  }
  return {};
}

std::string unescaped(std::string_view escaped) {
  std::string text(escaped);
  for (const auto& [code, plain] : {std::pair("&lt;", "<"), {"&gt;", ">"}, {"&amp;", "&"}}) {
    for (size_t at = text.find(code); at != kNowhere; at = text.find(code, at + 1))
      text.replace(at, std::string_view(code).size(), plain);
  }
  return text;
}

// A frame is like "train.py:12:8[step] dot_general".
void add_xla_frame(std::string_view text, PythonStack& stack) {
  size_t colon = text.find(':');
  int line = 0;
  while (colon != kNowhere && std::from_chars(text.data() + colon + 1, text.end(), line).ec != std::errc{})
    colon = text.find(':', colon + 1);
  if (colon == kNowhere) return;
  std::string_view function = text.substr(colon);
  take_until(function, '[');
  stack.add({unescaped(text.substr(0, colon)), unescaped(take_until(function, ']')), line});
}

// A fusion's stacks come as a tree, with dashes for the depth. A product or a convolution is what it spends
// its time on; without one, the first stack stands for it.
std::vector<std::string_view> chosen_stack(std::string_view tree) {
  std::vector<std::string_view> path;
  std::vector<std::string_view> first;
  while (!tree.empty()) {
    const std::string_view line = take_until(tree, '\n');
    const size_t depth = line.find_first_not_of('-');
    if (depth == 0 || depth == kNowhere) continue;
    if (depth <= path.size() && first.empty()) first = path;
    path.resize(depth - 1);
    path.push_back(line.substr(depth + 1));
    if (line.ends_with("dot_general") || line.ends_with("conv_general_dilated")) return path;
  }
  return first.empty() ? path : first;
}

// A parameter is like "  p0 = f32[512,64]{1,0} parameter(0)".
std::string parameter_shapes(std::string_view hlo) {
  std::string shapes;
  while (!hlo.empty()) {
    std::string_view line = take_until(hlo, '\n');
    if (line.starts_with('}') && !shapes.empty()) break;
    if (line.find(" parameter(") == kNowhere) continue;
    take_until(line, '=');
    const std::string_view shape = take_until(line, ']');
    if (shape.size() > 1 && !shape.ends_with('[')) shapes.append(shape.substr(shapes.empty() ? 1 : 0)) += ']';
  }
  return shapes;
}

}  // namespace

const OpenRanges::Range* xla_instruction(const OpenRanges& ranges) {
  const OpenRanges::Range* innermost = nullptr;
  for (const OpenRanges::Range& range : ranges.all()) {
    if (range.payload.sources != nullptr) innermost = &range;
  }
  return innermost;
}

PythonStack describe_xla(const OpenRanges& ranges, const OpenRanges::Range& instruction,
                         schema::Origin& origin) {
  std::vector<std::string_view> frames;
  for (const OpenRanges::Range& range : ranges.all()) {
    if (!range.name.starts_with("XlaModule:")) continue;
    origin.module = title_field(range.name, "prefix");
    frames.clear();
    for (std::string_view lines = text_or_none(range.payload.common_sources); !lines.empty();)
      frames.push_back(take_until(lines, '\n'));
  }
  for (const std::string_view frame : chosen_stack(*instruction.payload.sources)) frames.push_back(frame);

  const std::string_view scope = title_field(instruction.name, "name");
  (origin.module += origin.module.empty() || scope.empty() ? "" : "/") += scope;
  origin.operator_name = title_field(instruction.name, "hlo_op");
  if (origin.module.find("transpose(") != kNowhere) origin.backward = "transpose";
  origin.shapes = parameter_shapes(text_or_none(instruction.payload.called_hlo));
  PythonStack stack;
  std::for_each(frames.rbegin(), frames.rend(), [&](std::string_view frame) { add_xla_frame(frame, stack); });
  return stack;
}

}  // namespace gpuinject::inject
