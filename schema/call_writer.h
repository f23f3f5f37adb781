#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schema/batch_inserter.h"
#include "schema/intern_cache.h"
#include "schema/records.h"

namespace gpuinject::schema {

// Stores calls, packing runs of polls and of getters, which can be nine calls in ten.
class CallWriter {
 public:
  explicit CallWriter(Database& database);

  void add_site(SiteId id, ThreadId thread, std::string_view name);
  ThreadId thread_of(SiteId site) const { return sites_.at(site).thread; }

  // `duration_ns` is kUnknown where the call's times are not both valid.
  void add(const Call& call, int64_t duration_ns);
  void flush();
  // After a flush.
  void forget(const UnusedRows& unused);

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

  static bool continues(const Run& run, const Call& call, Packing packing);
  void close(Run& run);

  BatchInserter plain_calls_;
  Statement insert_run_;
  std::unordered_map<SiteId, Site> sites_;
  std::unordered_map<ThreadId, Run> polls_of_thread_;
  std::unordered_map<SiteId, Run> getters_of_site_;
};

}  // namespace gpuinject::schema
