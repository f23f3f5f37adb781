#include "inject/store/last_words.h"

#include <fmt/core.h>

#include "inject/support/guest.h"

namespace gpuinject::inject {
namespace {

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", with_commas(count), count == 1 ? one : many);
}

std::string describe_losses(schema::Database& database) {
  std::string text;
  schema::Statement kinds(database, "SELECT replace(kind, '_', ' '), sum(count) FROM raw_loss GROUP BY kind");
  while (kinds.step()) {
    text += text.empty() ? "losses: " : ", ";
    text += kinds.text(0);
    if (kinds.integer(1) != schema::kUnknown) text += fmt::format(" ({})", with_commas(kinds.integer(1)));
  }
  return text.empty() ? "nothing lost" : text;
}

}  // namespace

std::string describe_contents(schema::Database& database, const Totals& totals, bool complete) {
  const std::string graphs =
      totals.graph_runs > 0 ? counted(totals.graph_runs, "whole graph, ", "whole graphs, ") : "";
  return fmt::format("{}, {}{}, {}; {}{}", counted(totals.kernels, "kernel", "kernels"), graphs,
                     counted(totals.copies, "copy", "copies"), counted(totals.calls, "call", "calls"),
                     complete ? "" : "incomplete; ", describe_losses(database));
}

void record_failure(TraceFile& file, schema::Process process, const std::string& message,
                    int64_t now_ns) noexcept {
  try {
    file.release_reserve();
    schema::Database& database = file.database();
    if (sqlite3_get_autocommit(database.handle()) == 0) database.execute("ROLLBACK");
    {
      schema::Writer writer(database);
      process.ending = "write error";
      process.complete = false;
      writer.catalog().update_process(Recorder::kProcess, process);
      writer.add(schema::Note{Recorder::kProcess, now_ns, "write_failed", message});
      writer.add(schema::Loss{.process = Recorder::kProcess,
                              .kind = "write_failed",
                              .detail = "the trace could not be written any further",
                              .start_ns = process.end_ns});
      writer.commit();
    }
    database.execute("COMMIT");
    file.fold_journal();
  } catch (const std::exception&) {
    // The user has been told, and the trace says that it is incomplete.
  }
}

}  // namespace gpuinject::inject
