// Caches from a value to its row id. They forget everything when they grow large, so that a program with
// ever new names cannot exhaust memory; the value then gets a second row.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace gpuinject::schema {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

struct IntegersHash {
  template <size_t kSize>
  size_t operator()(const std::array<int64_t, kSize>& key) const noexcept {
    uint64_t hash = 0;
    for (const int64_t value : key)
      hash = (hash ^ (hash >> 29) ^ static_cast<uint64_t>(value)) * 0x9e3779b97f4a7c15U;
    return hash;
  }
};

template <size_t kSize, class Value>
using IntegersMap = std::unordered_map<std::array<int64_t, kSize>, Value, IntegersHash>;

// Rows of one table that are about to be deleted, and whose ids may then be given out again.
struct UnusedRows {
  std::string_view table;
  std::unordered_set<int64_t> ids;

  template <class Id>
  bool has(Id id) const {
    return ids.contains(static_cast<int64_t>(id));
  }
  template <class Map>
  void erase_values_from(Map& map) const {
    std::erase_if(map, [this](const auto& entry) { return has(entry.second); });
  }
  template <class Map>
  void erase_keys_from(Map& map) const {
    std::erase_if(map, [this](const auto& entry) { return has(entry.first); });
  }
};

inline constexpr size_t kInternCacheBytes = size_t{8} << 20;
inline constexpr size_t kBytesPerCacheEntry = 64;

class TextCache {
 public:
  // `insert` stores the text and returns its row id.
  template <class Insert>
  int64_t id_of(std::string_view text, Insert insert) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    if (bytes_ > kInternCacheBytes) {
      ids_.clear();
      bytes_ = 0;
    }
    bytes_ += text.size() + kBytesPerCacheEntry;
    return ids_.emplace(text, insert()).first->second;
  }
  void forget(const UnusedRows& unused) {
    unused.erase_values_from(ids_);
    bytes_ = 0;
    for (const auto& entry : ids_) bytes_ += entry.first.size() + kBytesPerCacheEntry;
  }

 private:
  std::unordered_map<std::string, int64_t, TextHash, std::equal_to<>> ids_;
  size_t bytes_ = 0;
};

template <size_t kSize>
class IntegersCache {
 public:
  template <class Insert>
  int64_t id_of(const std::array<int64_t, kSize>& key, Insert insert) {
    if (const auto found = ids_.find(key); found != ids_.end()) return found->second;
    if (ids_.size() * (sizeof(key) + kBytesPerCacheEntry) > kInternCacheBytes) ids_.clear();
    return ids_.emplace(key, insert()).first->second;
  }
  void forget(const UnusedRows& unused) { unused.erase_values_from(ids_); }

 private:
  IntegersMap<kSize, int64_t> ids_;
};

}  // namespace gpuinject::schema
