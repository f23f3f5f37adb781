#include "analyze/model/names/short_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <unordered_map>

#include "analyze/base/safe_text.h"
#include "analyze/model/names/kernel_label.h"
#include "analyze/model/names/name_tree.h"
#include "analyze/model/names/name_words.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kLongestDifference = 24;
constexpr int kMostDifferences = 3;
constexpr std::string_view kEllipsis = "…";

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

std::string printable(std::string_view text) { return terminal_text(text, false); }

std::string cut_to_bytes(const std::string& text, size_t bytes) {
  if (text.size() <= bytes) return text;
  size_t head = (bytes - kEllipsis.size()) / 2;
  size_t tail = text.size() - (bytes - kEllipsis.size() - head);
  while (continues_character(text[head])) --head;
  while (continues_character(text[tail])) ++tail;
  return text.substr(0, head).append(kEllipsis).append(text, tail);
}

// FNV-1a, which is the same on every machine.
std::string short_hash(std::string_view name, uint32_t attempt) {
  uint32_t hash = 2166136261U + attempt;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return fmt::format("#{:06x}", hash >> 8);
}

struct Kernel {
  std::string_view name;
  std::string label;
  std::string suffix;
  std::vector<std::string_view> tokens;

  std::string text() const {
    const std::string ending = suffix.empty() ? "" : " [" + printable(suffix) + ']';
    return cut_to_bytes(label, kLongestShortName - ending.size()) + ending;
  }
  std::string_view token(size_t at) const { return at < tokens.size() ? tokens[at] : ""; }
};

using Group = std::vector<Kernel*>;

// Identifiers and numbers; those of a generated name without structure are its fields.
std::vector<std::string_view> tokens_of(std::string_view name) {
  const size_t arguments = name.find('<');
  const bool is_template = arguments != std::string_view::npos;
  const bool by_field = !is_template || name.find("::Kernel") < arguments;
  std::vector<std::string_view> tokens;
  size_t start = 0;
  for (size_t at = 0; at <= name.size(); ++at) {
    if (at < name.size() && is_name_character(name[at]) && !(by_field && name[at] == '_')) continue;
    // Scopes say less than what they hold, so only the innermost name is compared.
    const bool is_scope = is_template && name.substr(at).starts_with("::");
    if (at > start && !is_scope) tokens.push_back(name.substr(start, at - start));
    start = at + 1;
  }
  return tokens;
}

// The words of `token` that say something which the label does not.
std::string brief(std::string_view token, const std::string& label) {
  if (const DataType type = data_type_named(token); type.rank) return std::string(type.name);
  const std::vector<std::string> known = words_of(label.substr(0, label.find_first_of("< ")));
  std::string text;
  for (const std::string& word : words_of(token)) {
    if (is_noise_word(word) || word == "elementwise") continue;
    if (std::find(known.begin(), known.end(), word) == known.end()) text += (text.empty() ? "" : "_") + word;
  }
  return text;
}

// Names the first token in which the group's kernels differ, and goes on among those that still agree.
void tell_apart(const Group& group, size_t from, int differences) {
  size_t end = 0;
  for (const Kernel* kernel : group) end = std::max(end, kernel->tokens.size());
  const auto all_agree = [&](size_t at) {
    return std::all_of(group.begin(), group.end(),
                       [&](const Kernel* kernel) { return kernel->token(at) == group[0]->token(at); });
  };
  while (from < end && all_agree(from)) ++from;
  if (from >= end || differences == kMostDifferences) return;

  std::map<std::string, Group> by_difference;
  for (Kernel* kernel : group) by_difference[brief(kernel->token(from), kernel->label)].push_back(kernel);
  for (const auto& [difference, members] : by_difference) {
    for (Kernel* kernel : members) {
      if (difference.empty() || by_difference.size() == 1) continue;
      if (kernel->suffix.size() + difference.size() >= kLongestDifference) continue;
      kernel->suffix += (kernel->suffix.empty() ? "" : " ") + difference;
    }
    if (members.size() > 1) tell_apart(members, from + 1, differences + 1);
  }
}

std::vector<Group> namesakes(std::vector<Kernel>& kernels) {
  std::unordered_map<std::string, Group> by_text;
  for (Kernel& kernel : kernels) by_text[kernel.text()].push_back(&kernel);
  std::vector<Group> groups;
  for (auto& [text, group] : by_text) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

std::vector<std::string> short_kernel_names(std::span<const std::string> names) {
  std::vector<Kernel> kernels;
  std::unordered_map<std::string_view, size_t> index_of;
  for (const std::string& name : names) {
    if (!index_of.emplace(name, kernels.size()).second) continue;
    const std::string label = printable(kernel_label(name));
    kernels.push_back({name, label.empty() ? "(unnamed)" : label});
  }

  for (const Group& group : namesakes(kernels)) {
    for (Kernel* kernel : group) kernel->tokens = tokens_of(kernel->name);
    tell_apart(group, 0, 0);
  }
  uint32_t attempt = 0;
  for (auto groups = namesakes(kernels); !groups.empty(); groups = namesakes(kernels), ++attempt) {
    for (const Group& group : groups) {
      for (Kernel* kernel : group) kernel->suffix = short_hash(kernel->name, attempt);
    }
  }

  std::vector<std::string> short_names;
  short_names.reserve(names.size());
  for (const std::string& name : names) short_names.push_back(kernels[index_of[name]].text());
  return short_names;
}

}  // namespace gpuinject::analyze
