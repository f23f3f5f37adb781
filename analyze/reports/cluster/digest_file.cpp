#include "analyze/reports/cluster/digest_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace gpuinject::analyze {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sketch, untimed, total, min, max, buckets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budgets, wall, gpu_busy, gpu_idle, gpu_unrecorded, launching, waiting,
                                   other_calls, outside_cuda, host_unrecorded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FindingDigest, cause, count, saving, concerned, title, where, advice)

// There are many of these, so they go without keys.
void to_json(nlohmann::json& json, const Collective& one) {
  json = {one.name,
          one.end,
          one.end - one.start,
          one.longest,
          one.so_far.in_collectives,
          one.so_far.exposed,
          one.so_far.other_work,
          int{one.after_gap},
          int{one.steady}};
}

void from_json(const nlohmann::json& json, Collective& one) {
  const auto number = [&](size_t index) {
    return std::clamp(json.at(index).get<int64_t>(), -kForever, kForever);
  };
  one = {static_cast<Index>(number(0)),
         number(1) - number(2),
         number(1),
         {number(4), number(5), number(6)},
         number(3),
         number(7) != 0,
         number(8) != 0};
}

void to_json(nlohmann::json& json, const CollectiveDigest& digest) {
  json = {{"count", digest.count}, {"total", digest.total}, {"samples", digest.samples}};
}

// Version 1 has no samples, but the end and two running totals at every so many collectives.
void from_json(const nlohmann::json& json, CollectiveDigest& digest) {
  digest = {json.at("count"), json.at("total")};
  if (json.contains("samples")) return void(json["samples"].get_to(digest.samples));
  Collectives& list = digest.samples.emplace_back();
  for (const nlohmann::json& point : json.at("checkpoints")) {
    const int64_t waited = std::clamp<int64_t>(point.at(1), 0, kForever);
    const Time since_last = waited - (list.empty() ? 0 : list.back().so_far.in_collectives);
    list.push_back(nlohmann::json{0, point.at(0), json.at("stride") == 1 ? since_last : 0, since_last, waited,
                                  waited, point.at(2), 0, 1});
  }
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankDigest, file, run_id, host, pid, rank, gpus, start_unix_ns, span,
                                   complete, warnings, verdict, budgets, operations, operation_names, steps,
                                   step_median, findings, collectives)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Digest, filter, ranks, kernels, transfers, calls, left_out)

namespace {

constexpr std::string_view kMark = "gpuinject-digest ";
constexpr std::string_view kVersion = "2 ";

bool in_range(std::initializer_list<int64_t> values) {
  return std::all_of(values.begin(), values.end(),
                     [](int64_t value) { return value >= 0 && value <= kForever; });
}

bool is_sound(const Sketches& sketches) {
  for (const auto& [name, sketch] : sketches) {
    if (!in_range({sketch.untimed, sketch.total, sketch.min, sketch.max})) return false;
    for (const auto& [bucket, count] : sketch.buckets) {
      if (!in_range({bucket, count}) || bucket >= Sketch::kBuckets) return false;
    }
  }
  return true;
}

bool is_sound(const RankDigest& rank) {
  for (const Collectives& sample : rank.collectives.samples) {
    if (!std::ranges::is_sorted(sample, {}, &Collective::end)) return false;
    for (const Collective& one : sample) {
      if (!in_range({one.end - one.start, one.longest, one.so_far.in_collectives, one.so_far.exposed,
                     one.so_far.other_work}))
        return false;
    }
  }
  return in_range({rank.start_unix_ns, rank.span, rank.step_median, rank.collectives.count});
}

bool is_sound(const Digest& digest) {
  return is_sound(digest.kernels) && is_sound(digest.transfers) && is_sound(digest.calls) &&
         std::all_of(digest.ranks.begin(), digest.ranks.end(), [](const auto& one) { return is_sound(one); });
}

Digest refused(const std::string& source, std::string_view problem) {
  return {.left_out = {fmt::format("{} {}", source, problem)}};
}

}  // namespace

std::string encode_digest(const Digest& digest) {
  return fmt::format("{}{}{}\n", kMark, kVersion,
                     nlohmann::json(digest).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

Digest decode_digest(std::string_view text, const std::string& source) {
  constexpr std::string_view kDamaged = "is a damaged digest. Make it again with 'gpuanalyze TRACE digest'.";
  if (!text.starts_with(kMark)) return refused(source, kDamaged);
  text.remove_prefix(kMark.size());
  if (!text.starts_with(kVersion) && !text.starts_with("1 ")) {
    return refused(source, "was digested by another version of gpuanalyze. Use one version everywhere.");
  }
  text.remove_prefix(kVersion.size());
  try {
    auto digest = nlohmann::json::parse(text).get<Digest>();
    return is_sound(digest) ? std::move(digest) : refused(source, kDamaged);
  } catch (const nlohmann::json::exception&) {
    return refused(source, kDamaged);
  }
}

Digest read_digest(const std::string& source) {
  const std::ifstream file(source, std::ios::binary);
  if (!file) return refused(source, "cannot be opened. Check its name and its permissions.");
  std::ostringstream text;
  text << file.rdbuf();
  return decode_digest(text.str(), source);
}

bool is_digest_file(const std::string& path) {
  if (path.ends_with(".digest")) return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(kMark.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMark;
}

}  // namespace gpuinject::analyze
