#include <algorithm>

#include "analyze/model/names/name_tree.h"
#include "analyze/model/names/name_words.h"
#include "analyze/model/names/short_names.h"

namespace gpuinject::analyze {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kAnonymous = "(anonymous namespace)";

std::string_view without_last_digits(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kDecimalDigits) + 1);
}

// Triton's older names end with the places of aligned arguments, as in add_kernel_0d1d2de.
std::string_view without_argument_marks(std::string_view word) {
  const size_t cut = word.rfind("_0d1");
  const bool marks = cut != std::string_view::npos &&
                     word.find_first_not_of("0123456789cde", cut + 1) == std::string_view::npos;
  return marks ? word.substr(0, cut) : word;
}

std::string_view stable_word(std::string_view word) {
  if (word.starts_with("_GLOBAL__N") || word.starts_with("_INTERNAL_")) return kAnonymous;
  word = without_argument_marks(word);
  const std::string_view stem = without_last_digits(word);
  if (stem.size() == word.size()) return word;
  // Julia's and clang's closures, and Numba's older counter.
  if (stem == "_" || stem == "$_" || stem.ends_with('$')) return stem;
  const bool counted = word.starts_with("triton_") || word.starts_with("julia_");
  return counted && stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : word;
}

// The length of a number or tag at the start of `text` that a rebuild alters, or 0.
size_t unstable_length(std::string_view text) {
  const auto through = [&](char last) { return std::min(text.find(last), text.size() - 1) + 1; };
  if (text.starts_with("[abi:")) return through(']');
  if (text.starts_with(" (instance ")) return through(')');
  if (text[0] != '#') return 0;
  const size_t end = text.find_first_not_of(kDecimalDigits, 1);
  return end != std::string_view::npos && text[end] == '}' ? end : 0;
}

// nvcc numbers extended lambdas in the last argument of __nv_dl_tag<..., 2u>.
void drop_tag_number(std::string& text) {
  const size_t comma = text.rfind(',');
  if (comma != std::string::npos && text.find_first_of(kDecimalDigits, comma) != std::string::npos)
    text.resize(comma);
}

}  // namespace

std::string stable_kernel_name(std::string_view name) {
  if (name.starts_with("__nv_static_")) name.remove_prefix(name.find("__Z") + 1);
  std::string stable;
  std::vector<bool> open_lists;  // for each open '<', whether it belongs to a lambda's tag
  while (!name.empty()) {
    size_t length = std::find_if_not(name.begin(), name.end(), is_name_character) - name.begin();
    if (length > 0) {
      const std::string_view word = name.substr(0, length);
      if (is_version_scope(word) && name.substr(length).starts_with("::")) {
        length += 2;
      } else {
        stable += stable_word(word);
      }
    } else if (name.starts_with("<unnamed>")) {
      stable += kAnonymous;
      length = std::string_view("<unnamed>").size();
    } else if ((length = unstable_length(name)) == 0) {
      if (name[0] == '<') open_lists.push_back(stable.ends_with("__nv_dl_tag"));
      if (name[0] == '>' && !open_lists.empty()) {
        if (open_lists.back()) drop_tag_number(stable);
        open_lists.pop_back();
      }
      stable += name[0];
      length = 1;
    }
    name.remove_prefix(length);
  }
  return stable;
}

}  // namespace gpuinject::analyze
