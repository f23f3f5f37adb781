#include "analyze/reports/kernel_roles.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/analysis/kernel_limits.h"
#include "analyze/analysis/knowledge/kernel_facts.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/base/units.h"
#include "analyze/reports/table_parts.h"

namespace gpuinject::analyze {
namespace {

struct RoleSum {
  Role role{};
  int64_t calls = 0;
  Time total = 0;
  Time on_tensor_cores = 0;
  double share = 0;
};

std::vector<RoleSum> sum_by_role(const Trace& trace, const std::vector<Totals>& operations) {
  std::vector<RoleSum> sums;
  Time all = 0;
  for (const Totals& totals : operations) {
    const OperationName& name = trace.operation_names[totals.name];
    // A whole graph's kernels have roles that nobody knows.
    all += is_transfer(name.kind) ? 0 : totals.total;
    if (name.kind != OperationKind::kKernel) continue;
    const KernelFacts facts = facts_of(name);
    auto sum = std::ranges::find(sums, facts.role, &RoleSum::role);
    if (sum == sums.end()) sum = sums.insert(sum, {facts.role});
    sum->calls += totals.count;
    sum->total += totals.total;
    sum->on_tensor_cores += facts.uses_tensor_cores == true ? totals.total : 0;
  }
  for (RoleSum& sum : sums) sum.share = share_of(sum.total, all);
  std::ranges::stable_sort(sums, std::greater(), &RoleSum::total);
  return sums;
}

bool knows_a_role(const std::vector<RoleSum>& sums) {
  return std::ranges::any_of(
      sums, [](const RoleSum& sum) { return sum.role != Role::kOther && sum.share >= kSmallestShare; });
}

Value counted_share(double share) { return std::isnan(share) ? Value() : Value(share); }

std::vector<Column> limit_columns() {
  return {{"limit", "limit"},
          {"memory_share", "memory", Unit::kShare},
          {"instruction_share", "instructions", Unit::kShare},
          {"tensor_share", "tensor", Unit::kShare},
          {"memory_bytes_per_second", "bandwidth", Unit::kBytesPerSecond, true},
          {"l2_share", "L2", Unit::kShare, true},
          {"achieved_occupancy", "warps", Unit::kShare, true}};
}

Row limit_cells(const std::optional<KernelLimit>& limit, int64_t peak_bytes_per_second) {
  if (!limit) return Row(limit_columns().size());
  const bool has_bandwidth = peak_bytes_per_second > 0 && !std::isnan(limit->memory());
  return {
      limit->word,
      counted_share(limit->memory()),
      counted_share(limit->shares[schema::kInstructions]),
      counted_share(limit->shares[schema::kTensorCores]),
      has_bandwidth ? std::llround(limit->memory() * static_cast<double>(peak_bytes_per_second)) : Value(),
      counted_share(limit->shares[schema::kL2]),
      counted_share(limit->shares[schema::kWarps])};
}

// Unknown where the GPUs that were sampled differ.
int64_t peak_bandwidth(const Trace& trace) {
  std::set<int64_t> peaks;
  for (const Process& process : trace.processes) {
    for (const Stream& stream : process.streams) {
      if (stream.gpu != kNone && !process.counter_samples.empty())
        peaks.insert(trace.gpus[stream.gpu].properties.memory_bytes_per_second);
    }
  }
  peaks.erase(kUnknown);
  return peaks.size() == 1 ? *peaks.begin() : kUnknown;
}

}  // namespace

Table roles_table(const Trace& trace, const std::vector<Totals>& operations) {
  const std::vector<RoleSum> sums = sum_by_role(trace, operations);
  Table table{.key = "roles",
              .sentence = "By role, as far as a library's name for a kernel tells it.",
              .columns = {{"role", "role"},
                          {"calls", "calls", Unit::kCount},
                          {"total_ns", "total", Unit::kNanoseconds},
                          {"share", "share", Unit::kShare},
                          {"tensor_core_ns", "on tensor cores", Unit::kNanoseconds}},
              .cut_by_top = false};
  for (const RoleSum& sum : sums)
    table.rows.push_back({role_name(sum.role), sum.calls, sum.total, sum.share, sum.on_tensor_cores});
  if (!knows_a_role(sums)) table.text_rows = 0;
  return table;
}

void add_roles_line(Report& report, const Trace& trace, const std::vector<Totals>& operations) {
  constexpr size_t kMostRoles = 4;
  const std::vector<RoleSum> sums = sum_by_role(trace, operations);
  if (!knows_a_role(sums)) return;
  std::string text;
  for (size_t index = 0; index < std::min(sums.size(), kMostRoles) && sums[index].share >= kSmallestShare;
       ++index)
    text += fmt::format("{}{} {}", index > 0 ? "   " : "", role_name(sums[index].role),
                        format_share(sums[index].share));
  std::ranges::replace(text, '_', ' ');
  report.add({text, {}, "Roles  "});
}

void add_roles_and_limits(Report& report, Table& names, const Trace& trace,
                          const std::vector<KernelGroup>& groups, bool in_text) {
  append(names.columns, {{"role", ""}, {"data_type", ""}, {"tensor_cores", ""}});
  for (const Column& column : limit_columns()) names.columns.push_back({column.key, ""});
  Table shown{.key = "",
              .sentence =
                  "What limits each kernel, by the hardware counters, as shares of the GPU's peaks. A kernel "
                  "with too few samples of its own is left out.",
              .columns = {{"short_name", "kernel"}}};
  append(shown.columns, limit_columns());
  const std::vector<std::optional<KernelLimit>> limits = measure_kernel_limits(trace);
  const int64_t peak = peak_bandwidth(trace);
  std::vector<Totals> totals;
  for (size_t index = 0; index < groups.size(); ++index) {
    const OperationName& name = trace.operation_names[groups[index].name];
    const KernelFacts facts = facts_of(name);
    const Row cells = limit_cells(limits[groups[index].name], peak);
    append(names.rows[index],
           {role_name(facts.role), known(std::string(facts.data_type)), facts.uses_tensor_cores});
    append(names.rows[index], cells);
    if (limits[groups[index].name]) append(shown.rows.emplace_back(Row{name.short_name}), cells);
    totals.emplace_back(groups[index].run.totals()).name = groups[index].name;
  }
  if (!in_text) return;
  report.add(roles_table(trace, totals));
  if (!shown.rows.empty()) report.add(std::move(shown));
}

}  // namespace gpuinject::analyze
