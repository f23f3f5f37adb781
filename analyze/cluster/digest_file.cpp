#include "analyze/cluster/digest_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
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
void to_json(nlohmann::json& json, const Checkpoint& point) {
  json = {point.end, point.in_collectives, point.other_work, point.sequence};
}

void from_json(const nlohmann::json& json, Checkpoint& point) {
  point = {json.at(0), json.at(1), json.at(2), json.at(3)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CollectiveTimes, count, total, stride, checkpoints)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankDigest, file, run_id, host, pid, rank, gpus, start_unix_ns, span,
                                   complete, warnings, verdict, budgets, operations, operation_names, steps,
                                   step_median, findings, collectives)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Digest, filter, ranks, kernels, transfers, calls, left_out)

namespace {

constexpr std::string_view kMark = "gpuinject-digest ";
constexpr std::string_view kVersion = "1 ";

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
  const CollectiveTimes& times = rank.collectives;
  const auto sound = [](const Checkpoint& point) {
    return in_range({point.end, point.in_collectives, point.other_work});
  };
  return in_range({rank.start_unix_ns, rank.span, rank.step_median, times.count, times.stride}) &&
         std::has_single_bit(static_cast<uint64_t>(times.stride)) &&
         std::ssize(times.checkpoints) == (times.count + times.stride - 1) / times.stride &&
         std::all_of(times.checkpoints.begin(), times.checkpoints.end(), sound);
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
  if (!text.starts_with(kVersion)) {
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
