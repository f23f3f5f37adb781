#include "analyze/reports/cluster/digest.h"

#include "analyze/reports/cluster/digest_file.h"
#include "analyze/reports/cluster/digest_windows.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace gpuinject::analyze {
namespace {

std::string identity(const RankDigest& rank) {
  // A file that joins the ranks of another tool has lost their hosts.
  return fmt::format("{} {} {} {}", rank.run_id.empty() ? "" : rank.host, rank.pid, rank.rank,
                     rank.start_unix_ns);
}

void merge_sketches(Sketches& into, const Sketches& from) {
  for (const auto& [name, sketch] : from) into[name].merge(sketch);
}

std::string shown(const std::string& filter) { return filter.empty() ? "no filter" : filter; }

}  // namespace

std::string RankDigest::label() const {
  return rank == kUnknown ? fmt::format("pid {}", pid) : fmt::format("rank {}", rank);
}

void DigestSum::add(Digest digest, const std::string& source) {
  sum_.left_out.insert(sum_.left_out.end(), digest.left_out.begin(), digest.left_out.end());
  if (digest.ranks.empty()) return;
  // A trace may lie beside its digest, or beside a file that joins it with others, and then nothing is left
  // out.
  const bool joins_imports = digest.ranks.size() > 1 && digest.ranks[0].run_id.empty();
  const bool is_held = std::all_of(digest.ranks.begin(), digest.ranks.end(), [&](const RankDigest& rank) {
    const auto first = source_of_process_.find(identity(rank));
    return first != source_of_process_.end() &&
           (joins_imports || joined_sources_.contains(first->second) || is_digest_file(first->second));
  });
  if (is_held && digest.filter == sum_.filter && !is_digest_file(source)) return;
  if (joins_imports) joined_sources_.insert(source);
  if (sum_.ranks.empty()) sum_.filter = digest.filter;
  if (digest.filter != sum_.filter) {
    sum_.left_out.push_back(fmt::format("{} was made with {}, and the others with {}. Make it again.", source,
                                        shown(digest.filter), shown(sum_.filter)));
    return;
  }
  for (const RankDigest& rank : digest.ranks) {
    const auto first = source_of_process_.find(identity(rank));
    if (first == source_of_process_.end()) continue;
    sum_.left_out.push_back(fmt::format("{} repeats {} of {}.", source, rank.label(), first->second));
    return;
  }
  for (RankDigest& rank : digest.ranks) {
    source_of_process_.emplace(identity(rank), source);
    sum_.ranks.push_back(std::move(rank));
  }
  merge_sketches(sum_.kernels, digest.kernels);
  merge_sketches(sum_.transfers, digest.transfers);
  merge_sketches(sum_.calls, digest.calls);
}

Digest DigestSum::take() && {
  std::sort(sum_.ranks.begin(), sum_.ranks.end(), [](const RankDigest& left, const RankDigest& right) {
    return std::tie(left.rank, left.host, left.pid, left.start_unix_ns) <
           std::tie(right.rank, right.host, right.pid, right.start_unix_ns);
  });
  join_windows_of_ranks(sum_.ranks);
  std::sort(sum_.left_out.begin(), sum_.left_out.end());
  return std::move(sum_);
}

}  // namespace gpuinject::analyze
