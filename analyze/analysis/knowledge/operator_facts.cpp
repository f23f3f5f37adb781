#include "analyze/analysis/knowledge/operator_facts.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "analyze/base/safe_text.h"

namespace gpuinject::analyze {
namespace {

enum class Formula : uint8_t { kProduct, kConvolution, kTransposed, kConvolutionGradient, kAttention };

struct OperatorRule {
  Patterns name;
  Formula formula{};
  size_t first_operand = 0;  // among the tensors; a bias or a gradient comes before it
  // These are for attention.
  size_t length_axis = 0;
  int causal_argument = 0;  // counted from the first that is true or false
};

constexpr OperatorRule kOperatorRules[] = {
    {"aten::mm aten::bmm aten::_scaled_mm aten::_int_mm", Formula::kProduct},
    {"aten::addmm aten::addmm_ aten::baddbmm aten::baddbmm_ aten::_addmm_activation", Formula::kProduct, 1},
    {"aten::cudnn_convolution", Formula::kConvolution},
    {"aten::cudnn_convolution_transpose", Formula::kTransposed},
    {"aten::convolution_backward", Formula::kConvolutionGradient, 1},
    {"aten::_cudnn_attention_forward", Formula::kAttention, 0, 2, 1},
    {"aten::_cudnn_attention_backward", Formula::kAttention, 1, 2, 0},
    {"aten::_flash_attention_forward", Formula::kAttention, 0, 1, 0},
    {"aten::_flash_attention_backward", Formula::kAttention, 1, 1, 0},
    {"aten::_efficient_attention_forward", Formula::kAttention, 0, 1, -1},
    {"aten::_efficient_attention_backward", Formula::kAttention, 1, 1, -1},
};
// They touch their inputs in part, or only take their sizes from them.
constexpr Patterns kUnsizedOperators =
    "*index* *gather* *scatter* *embedding* *_foreach_* *_fused_* *select* *Function*";
constexpr Patterns kWritesOnly =
    "aten::fill_ aten::zero_ aten::copy_ aten::normal_ aten::uniform_ aten::random_";

std::vector<int64_t> numbers_in(std::string_view text) {
  std::vector<int64_t> numbers;
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;)
    at = std::from_chars(text.data() + at, text.end(), numbers.emplace_back()).ptr - text.data();
  return numbers;
}

std::vector<Shape> shapes_of(const Origin& origin) {
  std::vector<Shape> shapes;
  for (const std::string_view tensor : parts_of(origin.shapes, ' ')) {
    const size_t bracket = std::min(tensor.find('['), tensor.size());
    shapes.push_back({std::string(tensor.substr(0, bracket)), numbers_in(tensor.substr(bracket))});
  }
  return shapes;
}

const OperatorRule* rule_for(const Origin& origin, std::span<const Shape> shapes) {
  const auto* rule = std::ranges::find_if(
      kOperatorRules, [&](const OperatorRule& one) { return matches(one.name, origin.operator_name); });
  if (rule == std::end(kOperatorRules) || shapes.size() < rule->first_operand + 2) return nullptr;
  const size_t axes = shapes[rule->first_operand].sizes.size();
  return axes >= 2 && axes == shapes[rule->first_operand + 1].sizes.size() ? rule : nullptr;
}

double bytes_of(std::span<const Shape> shapes) {
  double bytes = 0;
  for (const Shape& shape : shapes) bytes += shape.elements() * shape.element_bytes();
  return bytes;
}

// Every weight meets each position of `sliding` once, in each item of the batch.
double convolution_flops(const Shape& sliding, const Shape& weights) {
  return sliding.sizes.size() < 2
             ? 0
             : 2 * sliding.elements() / std::max(1.0, static_cast<double>(sliding.sizes[1])) *
                   weights.elements();
}

// The arguments begin with the padding, the stride and the dilation.
Shape convolved(Shape input, const Shape& weights, std::span<const std::string_view> arguments) {
  if (arguments.size() < 3) return {};
  const auto padding = numbers_in(arguments[0]);
  const auto stride = numbers_in(arguments[1]);
  const auto dilation = numbers_in(arguments[2]);
  const size_t axes = input.sizes.size() - 2;
  if (padding.size() != axes || stride.size() != axes || dilation.size() != axes) return {};
  input.sizes[1] = weights.sizes[0];
  for (size_t axis = 0; axis < axes; ++axis) {
    const auto real = [](int64_t size) { return static_cast<double>(size); };
    const double room = real(input.sizes[axis + 2]) + 2 * real(padding[axis]) -
                        real(dilation[axis]) * real(weights.sizes[axis + 2] - 1) - 1;
    input.sizes[axis + 2] = std::llround(std::floor(room / std::max(real(stride[axis]), 1.0)) + 1);
  }
  return input;
}

double attention_flops(const OperatorRule& rule, const Shape& queries, const Shape& keys,
                       std::span<const std::string_view> arguments) {
  const auto is_bool = [](std::string_view text) { return matches("[Tt]rue [Ff]alse", text); };
  const size_t causal = std::ranges::find_if(arguments, is_bool) - arguments.begin() + rule.causal_argument;
  if (queries.sizes.size() != 4 || causal >= arguments.size()) return 0;
  const bool is_halved = !matches("[Ff]alse 0", arguments[causal]) &&
                         queries.sizes[rule.length_axis] == keys.sizes[rule.length_axis];
  // Two products forwards and five backwards.
  const double products = rule.first_operand == 0 ? 2 : 5;
  return products * (is_halved ? 1 : 2) * queries.elements() *
         static_cast<double>(keys.sizes[rule.length_axis]);
}

OperatorWork arithmetic(const OperatorRule& rule, std::span<const Shape> shapes,
                        std::span<const std::string_view> arguments) {
  const Shape& left = shapes[rule.first_operand];
  const Shape& right = shapes[rule.first_operand + 1];
  OperatorWork work{0, bytes_of(shapes.subspan(rule.first_operand, 2)), left.type};
  if (rule.formula == Formula::kProduct) {
    Shape result = left;
    result.sizes.back() = right.sizes.back();
    work.flops = 2 * left.elements() * static_cast<double>(right.sizes.back());
    work.bytes += bytes_of({&result, 1});
  } else if (rule.formula == Formula::kConvolution) {
    const Shape result = convolved(left, right, arguments);
    work.flops = convolution_flops(result, right);
    work.bytes += bytes_of({&result, 1});
  } else if (rule.formula == Formula::kTransposed) {
    work.flops = convolution_flops(left, right);
    // The arguments begin with two paddings, the stride, the dilation and the groups.
    Shape result = left;
    result.sizes[1] = right.sizes[1];
    for (size_t index = 2; index <= 4 && index < arguments.size(); index += 2) {
      for (const int64_t factor : numbers_in(arguments[index])) result.sizes.push_back(factor);
    }
    work.bytes += bytes_of({&result, 1});
  } else if (rule.formula == Formula::kAttention) {
    work.flops = attention_flops(rule, left, right, arguments);
    work.bytes *= 2;
  } else if (const auto wanted = parts_of(arguments.empty() ? "" : arguments.back(), ',');
             wanted.size() == 3) {
    // The last argument says which gradients are wanted: of the input, the weights and the bias.
    const auto is_true = [](std::string_view text) { return text.find("rue") != std::string_view::npos; };
    const bool is_transposed = std::ranges::any_of(arguments.first(arguments.size() - 1), is_true);
    const auto gradients = static_cast<double>(std::count_if(wanted.begin(), wanted.end() - 1, is_true));
    work.flops = gradients * convolution_flops(is_transposed ? left : shapes[0], right);
    work.bytes += bytes_of(shapes.first(1));
  }
  return work.flops > 0 ? work : OperatorWork{};
}

// Inputs are aligned at their last axes, and stretched to the longest in each.
Shape broadcast(std::span<const Shape> shapes) {
  Shape result = *std::ranges::max_element(shapes, {}, &Shape::elements);
  for (const Shape& shape : shapes) {
    if (shape.sizes.size() > result.sizes.size())
      result.sizes.insert(result.sizes.begin(), shape.sizes.size() - result.sizes.size(), 1);
    std::transform(shape.sizes.rbegin(), shape.sizes.rend(), result.sizes.rbegin(), result.sizes.rbegin(),
                   [](int64_t size, int64_t so_far) { return so_far == 1 ? size : so_far; });
  }
  return result;
}

std::string_view without_number(std::string_view name, char separator) {
  const size_t last = name.find_last_not_of("0123456789");
  return last + 1 < name.size() && last > 0 && name[last] == separator ? name.substr(0, last) : name;
}

}  // namespace

double Shape::elements() const {
  double count = 1;
  for (const int64_t size : sizes) count *= static_cast<double>(size);
  return count;
}

int Shape::element_bytes() const {
  const std::vector<int64_t> bits = numbers_in(type);
  return bits.empty() ? 1 : static_cast<int>(std::clamp<int64_t>(bits[0] / 8, 1, 16));
}

OperatorWork work_of(const Origin& origin, Role role) {
  const std::vector<Shape> shapes = shapes_of(origin);
  if (const OperatorRule* rule = rule_for(origin, shapes))
    return arithmetic(*rule, shapes, parts_of(origin.arguments, ';'));
  const bool is_elementwise =
      role == Role::kElementwise || role == Role::kLayoutChange || role == Role::kNormalisation;
  if (shapes.empty() || !origin.operator_name.starts_with("aten::") ||
      matches(kUnsizedOperators, origin.operator_name) || (!is_elementwise && role != Role::kReduction))
    return {};
  const Shape result = role == Role::kElementwise ? broadcast(shapes)
                                                  : *std::ranges::max_element(shapes, {}, &Shape::elements);
  const bool adds_result = is_elementwise && !matches(kWritesOnly, origin.operator_name);
  return {.bytes = bytes_of(shapes) + (adds_result ? bytes_of({&result, 1}) : 0)};
}

std::optional<std::pair<Shape, Shape>> factors_of(const Origin& origin) {
  const std::vector<Shape> shapes = shapes_of(origin);
  const OperatorRule* rule = rule_for(origin, shapes);
  if (rule == nullptr || rule->formula != Formula::kProduct) return std::nullopt;
  return std::pair(shapes[rule->first_operand], shapes[rule->first_operand + 1]);
}

std::string describe_shapes(const Origin& origin) {
  if (origin.shapes_vary) return "shapes vary";
  const std::vector<Shape> shapes = shapes_of(origin);
  if (shapes.empty()) return {};
  const auto text = [](const Shape& shape) {
    std::string sizes;
    for (const int64_t size : shape.sizes)
      sizes.append(sizes.empty() ? "" : "×").append(std::to_string(size));
    return sizes;
  };
  const OperatorRule* rule = rule_for(origin, shapes);
  const Shape& first =
      rule != nullptr ? shapes[rule->first_operand] : *std::ranges::max_element(shapes, {}, &Shape::elements);
  std::string main = first.type + (first.sizes.empty() ? "" : " ") + text(first);
  if (rule == nullptr) return main;
  const Shape& second = shapes[rule->first_operand + 1];
  return rule->formula == Formula::kAttention && first.sizes == second.sizes ? main
                                                                             : main + " by " + text(second);
}

std::string operator_in_name(const OperationName& kernel) {
  const std::string_view name = kernel.name;
  if (kernel.communicates && name.starts_with("nccl")) {
    // As in ncclDevKernel_AllReduce_Sum_f32_RING_LL.
    const auto words = parts_of(name.substr(0, name.find('(')), '_');
    if (words.size() > 1) return fmt::format("nccl{}", words[1]);
  }
  constexpr std::string_view kFused = "_fused_";
  const size_t fused = name.starts_with("triton_") ? name.find(kFused) : std::string_view::npos;
  if (fused == std::string_view::npos) return {};
  return fmt::format("fused {}", without_number(name.substr(fused + kFused.size()), '_'));
}

schema::Origin origin_in_range(const RangeName& range) {
  // XLA's are like "Thunk:#name=jit(step)/mul,hlo_op=fusion.2#".
  const auto field = [&](std::string_view key) {
    const size_t start = range.name.find(key);
    const std::string_view rest =
        start == std::string::npos ? "" : std::string_view(range.name).substr(start + key.size());
    return std::string(rest.substr(0, std::min(rest.find('#'), rest.find(",hlo_"))));
  };
  if (range.name.starts_with("Thunk:#"))
    return {.operator_name = field("hlo_op="), .module = field("#name=")};
  return {.operator_name = range.is_operator() ? range.name : ""};
}

std::string operator_kind(const Origin& origin) {
  return std::string(without_number(origin.operator_name, '.'));
}

bool is_library_call(const Origin& origin) { return origin.operator_name.starts_with("custom-call"); }

}  // namespace gpuinject::analyze
