#include "analyze/reports/redaction/redactor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "analyze/base/safe_text.h"
#include "schema/secrets.h"

namespace gpuinject::analyze {
namespace {

bool is_alphanumeric(char character) { return std::isalnum(static_cast<unsigned char>(character)) != 0; }

// A folder's name may hold spaces, so a path goes on to the last slash before any punctuation.
size_t length_of_folders(std::string_view text) {
  const size_t first = text.find_first_not_of("~.");
  if (first > 2 || text[first] != '/' || text.substr(first).starts_with("/ ")) return 0;
  std::string_view path = text.substr(0, text.find(" /"));
  path = path.substr(0, path.find_first_of("\"'`,;\n"));
  const size_t last = path.rfind('/');
  return last > first ? last + 1 : 0;
}

}  // namespace

std::string without_folders(std::string_view text) {
  std::string result;
  for (bool in_word = false; !text.empty();) {
    if (text.starts_with("://")) {
      result += "://…";
      text.remove_prefix(std::min(text.find_first_of(" \t\n\"'"), text.size()));
    } else if (const size_t length = in_word ? 0 : length_of_folders(text)) {
      text.remove_prefix(length);
    } else {
      in_word = std::string_view(" \t\n\"'`=:,;([{<@").find(text[0]) == std::string_view::npos;
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string Redactor::alias(std::string_view kind, std::string_view name) {
  if (name.empty()) return "";
  auto& of_kind = aliases_[std::string(kind)];
  const auto [entry, is_new] = of_kind.try_emplace(std::string(name));
  if (!is_new) return entry->second;
  // Files with one run id are read as one run, so those of different runs must keep different ones.
  const bool is_numbered = kind_of_aliases_ == Aliases::kNumbers && kind != "run";
  entry->second = is_numbered ? fmt::format("{}-{}", kind, of_kind.size())
                              : fmt::format("{}-{:08x}", kind, stable_hash(name));
  // A host goes by its name without the domain too. A mere number could be anything.
  for (const std::string_view spelling : {name, name.substr(0, name.find('.'))}) {
    if (spelling.find_first_not_of("0123456789") != std::string_view::npos)
      spellings_.emplace(spelling, entry->second);
  }
  return entry->second;
}

std::string Redactor::text(std::string_view text) const {
  const std::string source = without_folders(schema::masked_options(text));
  std::string result;
  for (size_t at = 0; at < source.size();) {
    const std::string_view rest = std::string_view(source).substr(at);
    const std::pair<const std::string, std::string>* longest = nullptr;
    if (at == 0 || !is_alphanumeric(source[at - 1])) {
      const std::string_view word =
          rest.substr(0, std::find_if_not(rest.begin() + 1, rest.end(), is_alphanumeric) - rest.begin());
      for (auto known = spellings_.lower_bound(word);
           known != spellings_.end() && known->first.starts_with(word); ++known) {
        const size_t length = known->first.size();
        if (rest.starts_with(known->first) && (length == rest.size() || !is_alphanumeric(rest[length])))
          longest = &*known;
      }
    }
    result += longest != nullptr ? std::string_view(longest->second) : rest.substr(0, 1);
    at += longest != nullptr ? longest->first.size() : 1;
  }
  return result;
}

}  // namespace gpuinject::analyze
