// What the analysis of a large job keeps of each file. Its size depends on the number of processes and of
// distinct names, and not on the number of records.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyze/cluster/sketch.h"
#include "analyze/timeline/budgets.h"

namespace gpuinject::analyze {

// Running totals at one of a rank's collectives, this one included.
struct Checkpoint {
  Time end = 0;  // of the collective, after RankDigest::start_unix_ns
  Time in_collectives = 0;
  Time other_work = 0;   // on the GPU
  int64_t sequence = 0;  // a hash of the names of the collectives so far
};

// Checkpoint K is at collective K × stride. The stride is a power of two, so that two ranks always share
// the checkpoints of the one with the longer stride.
struct CollectiveTimes {
  static constexpr size_t kMostCheckpoints = 256;

  int64_t count = 0;
  Time total = 0;
  int64_t stride = 1;
  std::vector<Checkpoint> checkpoints;
};

struct FindingDigest {
  std::string cause;
  int64_t count = 0;
  Time saving = kUnknown;
  Time concerned = 0;
  std::string title;
  std::string where;
  std::string advice;
};

// One process.
struct RankDigest {
  std::string file;
  std::string run_id;
  std::string host;
  int64_t pid = 0;
  int64_t rank = kUnknown;
  std::vector<std::string> gpus;  // the UUIDs of those that it used, where known
  int64_t start_unix_ns = 0;      // by its host's clock
  Time span = 0;
  bool complete = true;
  std::vector<std::string> warnings;

  std::string verdict;
  Budgets budgets;
  int64_t operations = 0;
  int64_t operation_names = 0;  // a hash of the set of their names
  int64_t steps = 0;
  Time step_median = 0;
  std::vector<FindingDigest> findings;
  CollectiveTimes collectives;

  // "rank 3", or "pid 1234".
  std::string label() const;
};

using Sketches = std::map<std::string, Sketch>;  // by name

struct Digest {
  std::string filter;  // the options that it was made with, as on the command line
  std::vector<RankDigest> ranks;
  Sketches kernels;
  Sketches transfers;  // copies and memsets
  Sketches calls;
  std::vector<std::string> left_out;  // a sentence for each file
};

// Sums digests. It leaves out one that was made with other filters, or that repeats a process.
class DigestSum {
 public:
  void add(Digest digest, const std::string& source);
  // With the ranks in order.
  Digest take() &&;

 private:
  Digest sum_;
  std::map<std::string, std::string> source_of_process_;
};

}  // namespace gpuinject::analyze
