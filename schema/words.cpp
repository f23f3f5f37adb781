#include "schema/words.h"

namespace gpuinject::schema {

std::string spaced_words(std::string_view name) {
  const auto is_lower = [&](size_t at) { return at < name.size() && name[at] >= 'a' && name[at] <= 'z'; };
  const auto is_upper = [&](size_t at) { return at < name.size() && name[at] >= 'A' && name[at] <= 'Z'; };
  std::string words = " ";
  for (size_t at = 0; at <= name.size(); ++at) {
    const bool continues = is_lower(at) || (is_upper(at) && is_upper(at - 1) && !is_lower(at + 1));
    if (!continues && words.back() != ' ') words += ' ';
    if (is_lower(at)) words += name[at];
    if (is_upper(at)) words += static_cast<char>(name[at] - 'A' + 'a');
  }
  return words;
}

}  // namespace gpuinject::schema
