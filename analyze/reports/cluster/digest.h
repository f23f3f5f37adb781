// What the analysis of a large job keeps of each file. Its size depends on the number of processes and of
// distinct names, and not on the number of records.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyze/analysis/ranks/collectives.h"
#include "analyze/analysis/timeline/budgets.h"
#include "analyze/reports/cluster/sketch.h"

namespace gpuinject::analyze {

struct CollectiveDigest {
  int64_t count = 0;
  Time total = 0;
  std::vector<Collectives> samples;  // for each GPU, with times after RankDigest::start_unix_ns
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
  CollectiveDigest collectives;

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
  std::set<std::string> joined_sources_;
};

}  // namespace gpuinject::analyze
