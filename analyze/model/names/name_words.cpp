#include "analyze/model/names/name_words.h"

#include <unordered_map>
#include <unordered_set>

namespace gpuinject::analyze {
namespace {

using WordSet = std::unordered_set<std::string_view>;

bool is_upper(char character) { return character >= 'A' && character <= 'Z'; }
bool is_lower(char character) { return character >= 'a' && character <= 'z'; }

bool starts_word(std::string_view text, size_t at) {
  if (at == 0 || !is_upper(text[at])) return false;
  return !is_upper(text[at - 1]) || (at + 1 < text.size() && is_lower(text[at + 1]));
}

bool is_numbered(std::string_view word, std::string_view stem) {
  return word.starts_with(stem) &&
         word.find_first_not_of("0123456789", stem.size()) == std::string_view::npos;
}

}  // namespace

std::vector<std::string> words_of(std::string_view identifier) {
  std::vector<std::string> words(1);
  for (size_t at = 0; at < identifier.size(); ++at) {
    const char character = identifier[at];
    if ((character == '_' || starts_word(identifier, at)) && !words.back().empty()) words.emplace_back();
    if (character != '_')
      words.back() += is_upper(character) ? static_cast<char>(character | 0x20) : character;
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

bool is_noise_word(std::string_view word) {
  static const WordSet kWords = {
      "cuda",   "gpu",       "impl", "functor", "op",  "ops",    "func",   "fn",     "t",        "f",
      "launch", "on",        "self", "other",   "out", "detail", "native", "nocast", "internal", "wrapper",
      "core",   "templates", "cub",  "nv",      "dl",  "hdl",    "tag",    "agent",  "std"};
  return kWords.contains(word) || is_numbered(word, "kernel");
}

bool is_wrapper_word(std::string_view word) {
  static const WordSet kWords = {"elementwise", "vectorized", "unrolled",     "pointwise", "nullary",
                                 "ternary",     "unary",      "binary",       "a",         "b",
                                 "scalar",      "list",       "alpha",        "multi",     "tensor",
                                 "apply",       "reduce",     "parallel",     "for",       "device",
                                 "static",      "global",     "local",        "memory",    "constant",
                                 "with",        "index",      "grid",         "stride",    "enable",
                                 "or",          "later",      "distribution", "combined",  "reducer",
                                 "analysis",    "wrapped",    "function",     "templated", "to"};
  return kWords.contains(word) || (word.size() > 2 && is_numbered(word, "sm"));
}

bool is_plumbing_word(std::string_view word) {
  static const WordSet kWords = {
      "policy", "hub",    "metadata", "array",   "calculator", "iterator", "ptr",    "pointer", "params",
      "traits", "tuple",  "type",     "shape",   "state",      "cast",     "info",   "layout",  "style",
      "config", "true",   "false",    "void",    "decltype",   "accessor", "space",  "batched", "ex",
      "view",   "vector", "pair",     "context", "generator",  "constant", "nullptr"};
  return kWords.contains(word);
}

bool is_version_scope(std::string_view identifier) {
  for (const std::string_view library : {"CUB_", "THRUST_", "_V_"}) {
    if (identifier.starts_with(library) && identifier.size() > library.size() &&
        is_numbered(identifier.substr(library.size(), 1), "")) {
      return true;
    }
  }
  return identifier.size() > 2 && is_numbered(identifier, "__");
}

DataType data_type_named(std::string_view identifier) {
  constexpr auto kFloat = DataType::kFloat;
  constexpr auto kInteger = DataType::kInteger;
  static const std::unordered_map<std::string_view, DataType> kTypes = [] {
    std::unordered_map<std::string_view, DataType> types;
    const auto add = [&](DataType type, std::initializer_list<std::string_view> spellings) {
      for (const std::string_view spelling : spellings) types[spelling] = type;
    };
    add({"half", kFloat}, {"Half", "half", "__half", "half_t", "f16", "_Float16"});
    add({"bf16", kFloat}, {"BFloat16", "__nv_bfloat16", "bfloat16_t", "bf16", "bfloat16"});
    add({"tf32", kFloat}, {"tfloat32_t"});
    add({"float", kFloat}, {"float", "f32"});
    add({"double", kFloat}, {"double", "f64"});
    add({"e4m3", kFloat}, {"Float8_e4m3fn", "__nv_fp8_e4m3", "float_e4m3_t", "f8e4m3"});
    add({"e5m2", kFloat}, {"Float8_e5m2", "__nv_fp8_e5m2", "float_e5m2_t", "f8e5m2"});
    add({"int8", kInteger}, {"signed char", "int8", "i8"});
    add({"uint8", kInteger}, {"unsigned char", "uint8", "u8"});
    add({"ushort", kInteger}, {"unsigned short"});
    add({"int", kInteger}, {"int", "int32", "i32"});
    add({"uint", kInteger}, {"unsigned int", "uint32", "u32"});
    add({"long", kInteger}, {"long", "long long", "int64", "i64"});
    add({"ulong", kInteger}, {"unsigned long", "unsigned long long", "uint64", "u64"});
    add({"bool", DataType::kBool}, {"bool", "Bool"});
    for (const char* name : {"Float16", "Float32", "Float64", "float2", "float4", "double2", "__half2"}) {
      add({name, kFloat}, {name});
    }
    for (const char* name : {"char", "short", "int2", "int4", "Int8", "Int16", "Int32", "Int64", "UInt8",
                             "UInt16", "UInt32", "UInt64"}) {
      add({name, kInteger}, {name});
    }
    return types;
  }();
  const auto found = kTypes.find(identifier);
  return found == kTypes.end() ? DataType{} : found->second;
}

}  // namespace gpuinject::analyze
