#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schema/batch_inserter.h"
#include "schema/records.h"

namespace gpuinject::schema {

// Stores calls, packing runs of polls and of getters, which can be nine calls in ten.
class CallWriter {
 public:
  explicit CallWriter(Database& database);

  // Sites are announced in the order of their ids, from 1.
  void add_site(ThreadId thread, std::string_view name);
  ThreadId thread_of(SiteId site) const { return sites_.at(index_of(site)).thread; }

  // `duration_ns` is kUnknown where the call's times are not both valid.
  void add(const Call& call, int64_t duration_ns);
  void flush();

 private:
  enum class Packing : uint8_t { kNone, kPoll, kGetter };

  struct Run {
    SiteId site{};
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    int64_t correlation_id = 0;
    std::vector<uint8_t> calls;
  };

  struct Site {
    ThreadId thread{};
    Packing packing{};
    Run* polls = nullptr;  // shared by the thread's sites, since any other call ends a run of polls
    Run* run = nullptr;    // where this site's calls are packed
  };

  static size_t index_of(SiteId site) { return static_cast<size_t>(site) - 1; }
  static bool continues(const Run& run, const Call& call, Packing packing);
  void close(Run& run);

  BatchInserter plain_calls_;
  Statement insert_run_;
  std::vector<Site> sites_;
  std::unordered_map<ThreadId, Run> polls_of_thread_;
  std::unordered_map<size_t, Run> getters_of_site_;
};

}  // namespace gpuinject::schema
