#include "analyze/analysis/knowledge/kernel_facts.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

#include "analyze/model/names/name_tree.h"
#include "analyze/model/names/name_words.h"

namespace gpuinject::analyze {
namespace {

// How NVIDIA's libraries and CuPy spell a type in a function's name. A product's inputs come first.
constexpr std::pair<Patterns, std::string_view> kTypesInNames[] = {
    {"*e4m3* *E4m3* *e5m2* nvjet*_[qr][qr]s?_* nvjet*_[qr]s?_*", "float8"},
    {"*bf16* *bfloat16* nvjet*_ts?_*", "bfloat16"},
    {"*_tf32* nvjet*_ss?_* cutlass_[0-9]*_tensorop_s1688gemm_[0-9]*", "tf32"},
    {"*_f16* *_fp16* *_float16* *_h[0-9]*gemm* *_hgemm* *_h[0-9]*cudnn* nvjet*_hs?_* nvjet*_hh?_*",
     "float16"},
    {"*_i8* *_int8* *_s8_*", "int8"},
    {"*_cf32* *cgemm* *_complex64*", "complex64"},
    {"*_f64* *_dgemm* *_d884gemm* *_float64*", "float64"},
    {"*_f32* *_float32* [a-z]*_sgemm_* *_scudnn_*", "float32"},
};
constexpr std::pair<std::string_view, std::string_view> kTypesInTemplates[] = {
    {"half", "float16"},    {"Float16", "float16"}, {"bf16", "bfloat16"},   {"float", "float32"},
    {"Float32", "float32"}, {"double", "float64"},  {"Float64", "float64"}, {"e4m3", "float8"},
    {"e5m2", "float8"},     {"tf32", "tf32"}};
constexpr Patterns kOnPlainCores =
    "*_ffma* *_simt_* *_sgemm* *_scudnn_* *cgemm* magma_* cudnn::*grad* fft[12]d_* DSE::* cudnn::winograd*";
constexpr Patterns kOnTensorCores =
    "*tensorop* *mma* nvjet_* cutlass3x_* *_[shid]884* *_[shi]16[0-9]* *_i88* *flash* fmha* bmm_*";

std::string function_of(const NameTree& name) {
  std::string function;
  for (const NamePart& part : name) {
    if (!is_version_scope(part.text)) function.append(function.empty() ? "" : "::").append(part.text);
  }
  return function;
}

// The first floating-point type among the template arguments, which is that of the data by convention.
std::string_view float_type_in(const NameTree& name) {
  for (const NamePart& part : name) {
    for (const auto& [spelling, type] : kTypesInTemplates) {
      if (data_type_named(part.text).name == spelling) return type;
    }
    for (const auto* list : {&part.arguments, &part.parameters}) {
      for (const NameTree& inner : *list) {
        if (const std::string_view type = float_type_in(inner); !type.empty()) return type;
      }
    }
  }
  return {};
}

int number_at(std::string_view text, size_t position) {
  int number = 0;
  if (position < text.size()) std::from_chars(text.data() + position, text.data() + text.size(), number);
  return number;
}

// As in "tilesize128x64x8" and "sgemm_128x32_nn".
int shortest_tile_side(std::string_view function) {
  constexpr std::string_view kDigits = "0123456789";
  for (size_t cross = function.find('x', 1); cross != std::string_view::npos;
       cross = function.find('x', cross + 1)) {
    const int side = std::min(number_at(function, function.find_last_not_of(kDigits, cross - 1) + 1),
                              number_at(function, cross + 1));
    if (side > 0) return side;
  }
  return 0;
}

void describe_arithmetic(std::string_view function, KernelFacts& facts) {
  if (facts.role < Role::kProduct || facts.role > Role::kAttention) {
    if (facts.role != Role::kOther) facts.uses_tensor_cores = false;
    return;
  }
  if (facts.has(kAuxiliary) || matches(kOnPlainCores, function)) {
    facts.uses_tensor_cores = false;
  } else if (matches(kOnTensorCores, function)) {
    facts.uses_tensor_cores = true;
  }
  facts.shortest_tile_side = shortest_tile_side(function);
  constexpr std::string_view kAlign = "_align";
  if (const size_t at = function.rfind(kAlign); at != std::string_view::npos)
    facts.alignment = number_at(function, at + kAlign.size());
  const int element_bytes = facts.data_type.ends_with("16") ? 2 : facts.data_type == "tf32" ? 4 : 0;
  constexpr int kWidestLoadBytes = 16;
  facts.is_misaligned = facts.uses_tensor_cores == true && facts.alignment > 0 && element_bytes > 0 &&
                        facts.alignment < kWidestLoadBytes / element_bytes;
}

KernelFacts read_name(const std::string& whole) {
  const NameTree tree = parse_name(whole);
  std::string function = function_of(tree);
  const auto wraps = [&](const Library& library) { return matches(library.wrappers, function); };
  if (!tree.empty() && !tree.back().arguments.empty() && std::ranges::any_of(libraries(), wraps))
    function = function_of(tree.back().arguments[0]);

  KernelFacts facts;
  for (const Library& library : libraries()) {
    const auto rule = std::ranges::find_if(library.kernels, [&](const KernelRule& candidate) {
      return matches(candidate.function, function) && whole.find(candidate.with) != std::string::npos;
    });
    if (rule == library.kernels.end()) continue;
    facts = {&library, rule->role, rule->marks};
    break;
  }
  const auto* spelled =
      std::ranges::find_if(kTypesInNames, [&](const auto& type) { return matches(type.first, function); });
  facts.data_type =
      facts.library != nullptr && spelled != std::end(kTypesInNames) ? spelled->second : float_type_in(tree);
  describe_arithmetic(function, facts);
  return facts;
}

}  // namespace

// The ranks of a job are read one by one and have the same kernels, so each name is read once.
KernelFacts facts_of(const OperationName& name) {
  if (name.kind != OperationKind::kKernel) return {};
  if (name.communicates) return {.library = &libraries().back(), .role = Role::kCommunication};
  static std::mutex mutex;
  static std::map<std::string, KernelFacts> known;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known.try_emplace(name.name);
  if (is_new) entry->second = read_name(name.name);
  return entry->second;
}

std::vector<KernelFacts> facts_of_kernels(const Trace& trace) {
  std::vector<KernelFacts> facts(trace.operation_names.size());
  std::ranges::transform(trace.operation_names, facts.begin(), facts_of);
  return facts;
}

std::string_view role_name(Role role) {
  constexpr std::string_view kNames[] = {"other",       "product",   "convolution",   "attention",
                                         "elementwise", "reduction", "normalisation", "layout_change",
                                         "sort",        "sparse",    "communication"};
  return kNames[static_cast<size_t>(role)];
}

}  // namespace gpuinject::analyze
