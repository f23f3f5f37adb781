#include "analyze/reports/sql/derived_tables.h"

#include <map>
#include <tuple>

#include <fmt/core.h>

#include "analyze/analysis/operators/origins.h"
#include "analyze/analysis/ranks/host_clocks.h"
#include "analyze/analysis/timeline/gaps.h"
#include "analyze/analysis/timeline/range_work.h"
#include "analyze/base/resources.h"
#include "analyze/model/reading/read_trace.h"
#include "analyze/model/select.h"
#include "analyze/reports/reports.h"
#include "schema/batch_inserter.h"
#include "schema/intern_cache.h"

namespace gpuinject::analyze {
namespace {

// range_gpu_work adds up so many for each range; more have a row in raw_range_total.
constexpr int64_t kMostOperationsAddedUp = 32;

class DerivedWriter {
 public:
  DerivedWriter(schema::Database& database, const Trace& trace)
      : database_(database),
        trace_(trace),
        insert_name_(database, "INSERT INTO raw_derived_name VALUES (NULL, ?)") {
    // The analyzer orders processes by rank, and does not keep their ids.
    std::map<std::tuple<std::string, int64_t, int64_t, int64_t>, int64_t> ids;
    for (schema::Statement row(database, "SELECT host, pid, rank, start_ns, id FROM raw_process");
         row.step();) {
      ids[{std::string(row.text(0)), row.integer(1), row.integer(2), row.integer(3)}] = row.integer(4);
    }
    for (const Process& process : trace.processes) {
      process_ids_.push_back(
          ids[{process.info.host, process.info.pid, process.info.rank, process.info.start_ns}]);
    }
  }

  void write_waits(const Timeline& timeline) {
    schema::BatchInserter rows(database_, "raw_wait", 13);
    int64_t stall_number = 0;
    for (Index owner = 0; owner < trace_.processes.size(); ++owner) {
      const Waits& waits = timeline.processes[owner].waits;
      for (const Stall& stall : timeline.processes[owner].stalls) {
        ++stall_number;
        for_each_wait(waits, stall, [&](const Wait& wait) {
          add_wait(rows, owner, wait, stall_number, wait.next == kNone ? stall.idle_after : 0);
        });
      }
    }
    rows.flush();
  }

  void write_gaps(const Timeline& timeline) {
    schema::BatchInserter rows(database_, "raw_gap", 11);
    for_each_gap(trace_, timeline, [&](const Gap& gap) {
      const Process& process = trace_.processes[gap.process];
      const auto [next_name, next_correlation] = operation(process, gap.next_operation);
      rows.add(process_ids_[gap.process], device_number(process, gap.gpu), gap.time.start, gap.time.length(),
               gap.launching, gap.waiting, gap.other_calls, gap.outside_cuda, gap.tracer, next_name,
               next_correlation);
    });
    rows.flush();
  }

  void write_launched_work() {
    std::map<std::pair<int64_t, int64_t>, int64_t> thread_ids;
    for (schema::Statement row(database_, "SELECT process_id, tid, id FROM raw_thread"); row.step();)
      thread_ids.try_emplace({row.integer(0), row.integer(1)}, row.integer(2));
    schema::BatchInserter rows(database_, "raw_launched", 14), ends(database_, "raw_range_end", 3),
        totals(database_, "raw_range_total", 8);
    for (Index owner = 0; owner < trace_.processes.size(); ++owner) {
      const Process& process = trace_.processes[owner];
      const auto id_of = [&](Index thread) {
        return thread_ids[{process_ids_[owner], process.threads[thread].tid}];
      };
      BigVector<Index> without_launch;
      for (Index index = 0; index < process.operations.size(); ++index) {
        const Operation& work = process.operations[index];
        if (work.call == kNone && work.origin != kNone) without_launch.push_back(index);
      }
      add_launched_work(rows, process, without_launch, -process_ids_[owner]);
      // Thread by thread, the rows arrive in the order of the table's key.
      const std::vector<BigVector<Index>> launched = launched_by_thread(process);
      for (Index thread = 0; thread < process.threads.size(); ++thread) {
        add_launched_work(rows, process, launched[thread], id_of(thread));
        for (const Interval open : process.threads[thread].open_ranges)
          ends.add(id_of(thread), open.start, open.end);
      }
      for_each_range_work(process, [&](const RangeWork& work) {
        if (work.operations <= kMostOperationsAddedUp) return;
        const Range& range = process.threads[work.thread].ranges[work.range];
        totals.add(id_of(work.thread), range.start, range.end, work.operations, work.kernels, work.gpu_time,
                   work.projection.start, work.projection.end);
      });
    }
    for (schema::BatchInserter* table : {&rows, &ends, &totals}) table->flush();
  }

  void write_origins(const Places& places) {
    schema::Statement insert(database_, "INSERT INTO raw_known_origin VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (int64_t index = 0; index < std::ssize(trace_.origins); ++index) {
      const Origin& one = trace_.origins[index];
      const Place place = places.is_placed(one) ? places.place_of(one.stack) : Place{};
      insert.run(index, one.operator_name, one.backward, one.module, one.folded_module, one.shapes,
                 place.label, place.inside, one.ranges, one.message_bytes);
    }
  }

  // The reports have the hosts on one clock, and SQL the times that were recorded.
  void write_findings(const Run& run) {
    const std::vector<Finding>& findings = run.diagnosis().findings;
    size_t next = 0;
    copy_rows(findings_table(trace_, findings), "raw_finding", [&] { return findings[next++].process; });
  }

  void write_steps(const Run& run) {
    for (Index process = 0; process < trace_.processes.size(); ++process)
      copy_rows(steps_table(run, process), "raw_step", [&] { return process; });
  }

 private:
  void copy_rows(const Table& table, std::string_view name, const std::function<Index()>& next_process) {
    std::string columns = "process_id", marks = "?";
    for (const Column& column : table.columns) {
      columns += ", " + schema::quote_identifier(column.key);
      marks += ", ?";
    }
    schema::Statement insert(database_, fmt::format("INSERT INTO {} ({}) VALUES ({})", name, columns, marks));
    for_each_row(table, SIZE_MAX, [&](const Row& row) {
      const Index process = next_process();
      insert.bind(process_ids_[process]);
      for (int index = 0; index < std::ssize(row); ++index) {
        const std::string& key = table.columns[index].key;
        const Time shift =
            key.ends_with("start_ns") || key.ends_with("end_ns") ? trace_.processes[process].clock_shift : 0;
        std::visit(
            [&]<class Held>(const Held& held) {
              if constexpr (std::is_same_v<Held, std::monostate>) {
                insert.bind_at(index + 2, kUnknown);
              } else if constexpr (std::is_same_v<Held, int64_t>) {
                insert.bind_at(index + 2, held - shift);
              } else {
                insert.bind_at(index + 2, held);
              }
            },
            row[index].data);
      }
      insert.step();
    });
  }
  void add_launched_work(schema::BatchInserter& rows, const Process& process,
                         const BigVector<Index>& launched, int64_t thread_id) {
    Time issued = kUnknown;
    int64_t position = 0;
    for (const Index index : launched) {
      const Operation& work = process.operations[index];
      position = std::exchange(issued, work.issued) == work.issued ? position + 1 : 0;
      rows.add(thread_id, work.issued, position, work.start - work.issued, work.duration(), work.kind,
               name(trace_.name_of(work).name), work.correlation_id, process.streams[work.stream].device,
               process.streams[work.stream].id, work.in_graph ? 1 : 0, work.is_carried ? 1 : 0,
               work.origin == kNone ? kUnknown : int64_t{work.origin}, work.is_estimated ? 1 : 0);
    }
  }

  int64_t name(std::string_view text) {
    return names_.id_of(text, [&] {
      insert_name_.run(schema::ExactText{text});
      return database_.last_row_id();
    });
  }

  // Its name and its correlation id.
  std::pair<int64_t, int64_t> operation(const Process& process, Index index) {
    if (index == kNone) return {kUnknown, kUnknown};
    return {name(trace_.name_of(process.operations[index]).name), process.operations[index].correlation_id};
  }

  // Processes that share a GPU can each have another number for it.
  static int64_t device_number(const Process& process, Index gpu) {
    for (const Stream& stream : process.streams) {
      if (stream.gpu == gpu) return stream.device;
    }
    return kUnknown;
  }

  void add_wait(schema::BatchInserter& rows, Index owner, const Wait& wait, int64_t stall, Time idle_after) {
    const Process& process = trace_.processes[owner];
    const Call& call = process.calls[wait.call];
    const Thread& thread = process.threads[wait.thread];
    const Index range = thread.range_at(wait.start);
    const auto [awaited_name, awaited_correlation] = operation(process, wait.awaited);
    rows.add(process_ids_[owner], thread.tid, wait.start, wait.duration(),
             name(trace_.name_of(process, call).name), name(wait_kind_name(wait.kind)), wait.calls,
             call.correlation_id, awaited_name, awaited_correlation,
             range == kNone ? kUnknown : name(trace_.range_names[thread.ranges[range].name].name), stall,
             idle_after);
  }

  schema::Database& database_;
  const Trace& trace_;
  schema::Statement insert_name_;
  schema::TextCache names_;
  std::vector<int64_t> process_ids_;  // as in Trace::processes
};

}  // namespace

void create_derived_tables(schema::Database& database, Lifetime lifetime) {
  std::string script(resource("reports/sql/derived.sql"));
  constexpr std::string_view kCreate = "\nCREATE ";
  for (size_t at = 0;
       lifetime == Lifetime::kConnection && (at = script.find(kCreate, at)) != std::string::npos;) {
    script.insert(at += kCreate.size(), "TEMP ");
  }
  database.execute(script);
}

void fill_derived_tables(schema::Database& database, const TraceFiles& files, const TableChoice& is_needed) {
  const bool waits = is_needed("raw_wait"), gaps = is_needed("raw_gap"), launched = is_needed("raw_launched");
  const bool findings = is_needed("raw_finding"), steps = is_needed("raw_step");
  const bool origins = is_needed("raw_known_origin");
  if (!waits && !gaps && !launched && !findings && !steps && !origins) return;
  Trace trace = read_trace(files, {});
  complete_origins(trace);
  apply_filter(trace);
  database.execute("BEGIN");
  DerivedWriter writer(database, trace);
  std::optional<Run> run(trace);
  if (waits) writer.write_waits(run->timeline());
  if (gaps) writer.write_gaps(run->timeline());
  if (launched) writer.write_launched_work();
  if (origins) writer.write_origins(run->places());
  if ((findings || steps) && align_host_clocks(trace)) {
    apply_filter(trace);
    run.emplace(trace);
  }
  if (findings) writer.write_findings(*run);
  if (steps) writer.write_steps(*run);
  database.execute("COMMIT");
}

}  // namespace gpuinject::analyze
