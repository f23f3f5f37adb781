// GPU time in the program's own terms, and how fast it is against what the GPU can do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyze/analysis/places/places.h"

namespace gpuinject::analyze {

struct OperatorSums {
  int64_t calls = 0;
  int64_t operations = 0;
  Time gpu = 0;
  Time in_graphs = 0;
  Time backward = 0;
  Time carried = 0;
  double flops = 0;
  double bytes = 0;
  // The parts of `gpu` whose FLOPs, whose bytes and whose limit are known.
  Time with_flops = 0;
  Time with_bytes = 0;
  Time with_limit = 0;
  // The least time that this GPU needs for the last, where its arithmetic and where its memory sets that.
  double computing = 0;
  double moving = 0;

  OperatorSums& operator+=(const OperatorSums& other);
  OperatorSums times(double factor) const;
  // These are known where they hold for most of the time.
  std::optional<double> flops_per_second() const;
  std::optional<double> bytes_per_second() const;
  std::optional<double> share_of_peak() const;
};

// Empty text is unknown.
struct OperatorRow {
  std::string operator_name;
  std::string kernel;  // only where no operator is known
  std::string module;
  std::string shapes;
  std::string shapes_in_short;
  std::string where;
  std::string inside;
  std::string source_line;
  Index stack = kNone;
  OperatorSums sums;
};

// For each of Trace::operation_names, what holds for most of its time. Only `gpu` of the sums is set.
std::vector<OperatorRow> main_origins(const Places& places);
// The selected work that was launched in that time, with a row for each origin. This and the next give the
// longest first.
std::vector<OperatorRow> operator_rows(const Places& places, Interval issued);
enum class OperatorsBy : uint8_t { kOperator, kModule, kLine, kShape, kAll };
// A column that the rows are not grouped by has the value that holds for most of the time, if any does.
std::vector<OperatorRow> grouped(const std::vector<OperatorRow>& rows, OperatorsBy by);

// Sums the GPU operations of one origin. They must come in the order of their launches.
class OriginTally {
 public:
  explicit OriginTally(const Origin& origin);

  // `before` is the operation that its thread launched before it, if any.
  void add(const KernelFacts& facts, const Operation& operation, const Operation* before);
  Time time() const { return sums_.gpu; }
  OperatorSums sums(const schema::Device& gpu) const;

 private:
  const Origin& origin_;
  const bool is_product_;
  OperatorSums sums_;
  Index main_kernel_ = kNone;  // the name of the present call's
  std::array<Time, static_cast<size_t>(Role::kCommunication) + 1> by_role_{};
};

}  // namespace gpuinject::analyze
