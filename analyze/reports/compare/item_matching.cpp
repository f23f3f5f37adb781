#include "analyze/reports/compare/item_matching.h"

#include <fmt/core.h>

#include "analyze/model/names/short_names.h"

namespace gpuinject::analyze {
namespace {

bool same_names(const Named& left, const Named& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const auto& one, const auto& other) { return one.first == other.first; });
}

// Each tool demangles in its own way, but the short names agree. They are unique within a run.
void pair_by_short_name(std::vector<Match>& matches) {
  std::map<std::string, Match*> gone;
  for (Match& match : matches) {
    if (match.kind == ItemKind::kGpuWork && match.after.empty())
      gone[match.before.begin()->second->short_name] = &match;
  }
  for (Match& match : matches) {
    if (match.kind != ItemKind::kGpuWork || !match.before.empty() || match.after.empty()) continue;
    const auto partner = gone.extract(match.after.begin()->second->short_name);
    if (partner) std::swap(partner.mapped()->after, match.after);
  }
  std::erase_if(matches, [](const Match& match) { return match.before.empty() && match.after.empty(); });
}

}  // namespace

// Kernels that share a stable name stay apart if no name among them changed. Otherwise nothing tells which
// became which, so they are compared as one.
std::vector<Match> match_items(const Profile& before, const Profile& after) {
  std::map<ItemKey, Match> groups;
  const auto names_operators = [](const Profile& profile) {
    return profile.items.lower_bound({ItemKind::kOperator, ""}) != profile.items.end();
  };
  const bool compares_operators = names_operators(before) && names_operators(after);
  for (const auto& [profile, side] : {std::pair(&before, &Match::before), std::pair(&after, &Match::after)}) {
    for (const auto& [key, item] : profile->items) {
      if (key.first == ItemKind::kOperator && !compares_operators) continue;
      const bool is_stable = key.first == ItemKind::kCall || key.first == ItemKind::kOperator;
      Match& group = groups[{key.first, is_stable ? key.second : stable_kernel_name(key.second)}];
      group.kind = key.first;
      (group.*side)[key.second] = &item;
    }
  }
  std::vector<Match> matches;
  for (auto& [key, group] : groups) {
    if (!group.before.empty() && !group.after.empty() && !same_names(group.before, group.after)) {
      matches.push_back(std::move(group));
      continue;
    }
    for (const auto& [name, item] : group.after.empty() ? group.before : group.after) {
      Match& match = matches.emplace_back(Match{group.kind});
      if (!group.before.empty()) match.before[name] = group.before.at(name);
      if (!group.after.empty()) match.after[name] = item;
    }
  }
  pair_by_short_name(matches);
  return matches;
}

Item sum_of(const Named& items) {
  Item sum;
  for (const auto& [name, item] : items) sum += *item;
  if (items.size() > 1) sum.short_name += fmt::format(" (and {} like it)", items.size() - 1);
  return sum;
}

}  // namespace gpuinject::analyze
