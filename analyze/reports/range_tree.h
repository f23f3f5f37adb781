// Ranges merged by their path of names, over all threads and processes.
#pragma once

#include <string>
#include <vector>

#include "analyze/reports/distribution.h"

namespace gpuinject::analyze {

struct RangeNode {
  Index parent = kNone;  // always lower than this node's own index
  Index label = 0;       // in RangeTree::labels
  Index depth = 0;
  Distribution host;     // cut to the time that the filters select
  Time in_children = 0;  // the part of the host time in ranges directly inside
  // The selected GPU work launched inside, nested ranges included.
  int64_t operations = 0;
  int64_t kernels = 0;
  Time gpu_time = 0;
  Time projection = 0;
  int64_t projected = 0;  // the ranges that launched any
  int64_t replays = 0;    // launches of graphs that were captured in it; they take no host time
};

// The operations of one name that were launched in a node, or in a range inside it.
struct NodeWork {
  Index node = 0;
  Index name = 0;  // in Trace::operation_names
  int64_t count = 0;
  Time time = 0;
};

struct RangeTree {
  std::vector<RangeName> labels;
  std::vector<RangeNode> nodes;
  std::vector<NodeWork> work;  // by node, and then the longest first
  std::vector<int64_t> marks;  // how often each of Trace::range_names was a selected mark
};

// A `flat` tree has only roots: one for each name, wherever it is nested. Otherwise names that differ in a
// counter, such as ProfilerStep#12, are one label.
RangeTree build_range_tree(const Trace& trace, bool flat);

}  // namespace gpuinject::analyze
