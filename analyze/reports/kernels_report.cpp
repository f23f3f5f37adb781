#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/reports/kernel_groups.h"
#include "analyze/reports/kernel_origins.h"
#include "analyze/reports/kernel_roles.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kConfigsUnderNames = 6;
constexpr size_t kSizesShown = 40;

struct KernelSums {
  int64_t count = 0;
  int64_t untimed = 0;
  int64_t with_call = 0;
  Time total = 0;
};

KernelSums sum_of(const std::vector<KernelGroup>& groups) {
  KernelSums sums;
  for (const KernelGroup& group : groups) {
    sums.count += group.run.totals().count;
    sums.untimed += group.run.totals().untimed;
    sums.with_call += group.launch.totals().count;
    sums.total += group.run.totals().total;
  }
  return sums;
}

std::vector<Column> name_columns() { return {{"name", ""}, {"short_name", "kernel"}}; }

Row name_cells(const Trace& trace, const KernelGroup& group) {
  return {trace.operation_names[group.name].name, trace.operation_names[group.name].short_name};
}

Table names_table(const Trace& trace, std::vector<KernelGroup>& groups, bool show_launches) {
  Table table{.columns = name_columns()};
  add_distribution_columns(table.columns);
  if (show_launches) show_only(table.columns, 0, {"short_name", "calls"});
  const size_t first_launch_column = table.columns.size();
  append(table.columns, {{"untimed", ""},
                         {"launch_total_ns", ""},
                         {"launch_mean_ns", "launch", Unit::kNanoseconds},
                         {"launch_median_ns", ""},
                         {"queue_total_ns", ""},
                         {"queue_mean_ns", "queue", Unit::kNanoseconds},
                         {"queue_median_ns", ""},
                         {"", "run", Unit::kNanoseconds},
                         {"queued", "queued", Unit::kCount, true},
                         {"launch_max_ns", "max launch", Unit::kNanoseconds, true},
                         {"queue_max_ns", "max queue", Unit::kNanoseconds, true}});
  if (!show_launches) show_only(table.columns, first_launch_column, {});
  const Time whole = sum_of(groups).total;
  for (KernelGroup& group : groups) {
    Row& row = table.rows.emplace_back(name_cells(trace, group));
    add_distribution(row, group.run, whole);
    append(row, {group.run.totals().untimed, group.launch.totals().total, group.launch.mean(),
                 group.launch.median(), group.queue.totals().total, group.queue.mean(), group.queue.median(),
                 group.run.mean(), group.queue.totals().count, group.launch.max(), group.queue.max()});
  }
  if (show_launches) {
    table.sentence =
        "Mean time in the launch call, from its end until the kernel started, and on the GPU. A long queue "
        "means that the host is ahead; a short one, that the GPU waits for the host.";
  }
  return table;
}

std::optional<Occupancy> occupancy_of(const Trace& trace, const KernelGroup& group) {
  return theoretical_occupancy(trace.configs[group.config], trace.gpus[group.gpu].properties);
}

void add_config_columns(std::vector<Column>& columns) {
  append(columns, {{"", "grid", Unit::kPlain},
                   {"", "block", Unit::kPlain},
                   {"registers", "regs", Unit::kPlain},
                   {"occupancy", "occupancy", Unit::kShare, true},
                   {"occupancy_limit", "limit", Unit::kPlain, true},
                   {"waves", "waves", Unit::kCount, true},
                   {"shared_bytes", "shared", Unit::kBytes, true},
                   {"local_bytes", "local", Unit::kBytes, true}});
  for (const char* key :
       {"grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "cluster_x", "cluster_y", "cluster_z",
        "static_shared_bytes", "dynamic_shared_bytes", "blocks_per_multiprocessor", "gpu"})
    columns.push_back({key, ""});
}

void add_config(Row& row, const Trace& trace, const KernelGroup& group) {
  const schema::LaunchConfig& launch = trace.configs[group.config].launch;
  const std::optional<Occupancy> occupancy = occupancy_of(trace, group);
  append(row, {shape_text(launch.grid_x, launch.grid_y, launch.grid_z),
               shape_text(launch.block_x, launch.block_y, launch.block_z), known(launch.registers),
               occupancy ? occupancy->share : Value(),
               occupancy && occupancy->share < 1 ? limit_name(occupancy->limit) : Value(),
               occupancy && launch.grid_x > 0 ? occupancy->waves : Value(),
               known(trace.configs[group.config].shared_bytes())});
  for (const int64_t value : {launch.local_bytes, launch.grid_x, launch.grid_y, launch.grid_z, launch.block_x,
                              launch.block_y, launch.block_z, launch.cluster_x, launch.cluster_y,
                              launch.cluster_z, launch.static_shared_bytes, launch.dynamic_shared_bytes})
    row.push_back(known(value));
  append(row, {occupancy ? occupancy->blocks_per_multiprocessor : Value(),
               known(trace.gpus[group.gpu].properties.name)});
}

Table configs_table(const Trace& trace, std::vector<KernelGroup>& groups) {
  Table table{.sentence =
                  "By launch configuration. Occupancy is the share of a multiprocessor's warps that the "
                  "kernel can fill; a wave is a grid that fills the GPU once.",
              .columns = name_columns()};
  add_distribution_columns(table.columns);
  show_only(table.columns, 0, {"short_name", "calls", "total_ns"});
  add_config_columns(table.columns);
  append(table.columns, {{"launch_mean_ns", ""}, {"queue_mean_ns", ""}});
  const Time whole = sum_of(groups).total;
  for (KernelGroup& group : groups) {
    Row& row = table.rows.emplace_back(name_cells(trace, group));
    add_distribution(row, group.run, whole);
    add_config(row, trace, group);
    append(row, {group.launch.mean(), group.queue.mean()});
  }
  return table;
}

double threads_of(const Trace& trace, const KernelGroup& group) {
  const KernelConfig& config = trace.configs[group.config];
  return static_cast<double>(config.blocks()) * static_cast<double>(config.threads_per_block());
}

// Kernels that ran at several sizes come first, since only they have a trend; else the order stays.
void order_by_size(const Trace& trace, std::vector<KernelGroup>& groups) {
  struct Kernel {
    Time total = 0;
    int sizes = 0;
  };
  std::map<Index, Kernel> kernels;
  for (const KernelGroup& group : groups) {
    kernels[group.name].total += group.run.totals().total;
    ++kernels[group.name].sizes;
  }
  const auto key = [&](const KernelGroup& group) {
    const Kernel& kernel = kernels.at(group.name);
    return std::tuple(kernel.sizes == 1, -kernel.total, group.name, threads_of(trace, group));
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const KernelGroup& left, const KernelGroup& right) { return key(left) < key(right); });
}

Table sizes_table(const Trace& trace, std::vector<KernelGroup>& groups) {
  constexpr double kMostThreads = 9e18;
  Table table{.sentence =
                  "Time against problem size, taken as the threads launched. The time per million threads "
                  "falls until the GPU is full, and is then the kernel's true cost.",
              .columns = name_columns(),
              .text_rows = kSizesShown};
  append(table.columns, {{"threads", "threads", Unit::kCount},
                         {"calls", "calls", Unit::kCount},
                         {"median_ns", "median", Unit::kNanoseconds},
                         {"per_million_threads_ns", "per million", Unit::kNanoseconds},
                         {"total_ns", ""}});
  const size_t first_config_column = table.columns.size();
  add_config_columns(table.columns);
  show_only(table.columns, first_config_column, {"registers", "occupancy", "waves"});
  order_by_size(trace, groups);
  for (KernelGroup& group : groups) {
    const double threads = threads_of(trace, group);
    const bool sized = threads > 0 && threads < kMostThreads;
    const Value median = group.run.median();
    const auto* time = std::get_if<int64_t>(&median.data);
    Row& row = table.rows.emplace_back(name_cells(trace, group));
    append(row,
           {sized ? std::llround(threads) : Value(), group.run.totals().count, median,
            sized && time != nullptr ? std::llround(static_cast<double>(*time) * 1e6 / threads) : Value(),
            group.run.totals().total});
    add_config(row, trace, group);
  }
  return table;
}

void introduce(Report& report, const Trace& trace, const std::vector<KernelGroup>& names) {
  const KernelSums sums = sum_of(names);
  report.set("kernels", sums.count);
  report.set("total_ns", sums.total);
  if (sums.count == 0) return report.warnings.push_back(why_no_kernels(trace));
  report.say(fmt::format("{} of {} ran for {} in all, in {} of wall time.", counted(sums.count, "kernel"),
                         counted(std::ssize(names), "name"), format_duration(sums.total),
                         format_duration(trace.wall())));
  if (sums.untimed > 0)
    report.say(fmt::format("Counted, but with no time: {}.", counted(sums.untimed, "kernel")));
}

void note_missing_calls(Report& report, const KernelSums& sums) {
  const int64_t missing = sums.count - sums.untimed - sums.with_call;
  if (missing == 0) return;
  report.warnings.push_back(fmt::format("The trace holds no launch call for {}, so no launch or queue time.",
                                        counted(missing, "kernel")));
}

void note_missing_occupancy(Report& report, const Trace& trace, const std::vector<KernelGroup>& configs) {
  const int64_t missing = std::count_if(
      configs.begin(), configs.end(), [&](const KernelGroup& group) { return !occupancy_of(trace, group); });
  if (missing == 0) return;
  report.say(
      fmt::format("Occupancy is unknown for {}: the trace lacks the GPU's limits or the launch's sizes.",
                  counted(missing, "configuration")),
      Style::kFaint);
}

}  // namespace

Report kernels_report(const Run& run, KernelsBy by) {
  const Trace& trace = run.trace;
  Report report = start_report(trace);
  std::vector<KernelGroup> groups = kernels_by_name(trace);
  introduce(report, trace, groups);
  if (by == KernelsBy::kName || by == KernelsBy::kLaunch) {
    Table& names = report.add(names_table(trace, groups, by == KernelsBy::kLaunch));
    add_roles_and_limits(report, names, trace, groups, by == KernelsBy::kName);
    std::vector<Index> indexes(groups.size());
    std::ranges::transform(groups, indexes.begin(), &KernelGroup::name);
    add_origin_columns(names, "p99_ns", main_origins(run.places()), indexes);
  }
  if (by == KernelsBy::kLaunch) {
    note_missing_calls(report, sum_of(groups));
    return report;
  }
  groups.clear();
  groups = kernels_by_config(trace);
  Table& table =
      report.add(by == KernelsBy::kSize ? sizes_table(trace, groups) : configs_table(trace, groups));
  if (by == KernelsBy::kName) {
    table.key = "configs";
    table.text_rows = kConfigsUnderNames;
  }
  note_missing_occupancy(report, trace, groups);
  return report;
}

}  // namespace gpuinject::analyze
