#include "analyze/base/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace gpuinject::analyze {
namespace {

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char character : left) {
    size_t diagonal = row[0]++;
    for (size_t index = 1; index < row.size(); ++index) {
      const bool same = std::tolower(character) == std::tolower(static_cast<unsigned char>(right[index - 1]));
      const size_t best = std::min({row[index] + 1, row[index - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[index], best);
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string* best = nullptr;
  size_t best_distance = std::clamp<size_t>(typed.size() / 2, 1, 3) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance =
        typed.size() > 2 && candidate.starts_with(typed) ? 1 : edit_distance(typed, candidate);
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best == nullptr ? "" : " Did you mean '" + *best + "'?";
}

}  // namespace gpuinject::analyze
