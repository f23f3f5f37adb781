#include <fmt/core.h>

#include <algorithm>

#include "analyze/base/error.h"
#include "analyze/base/suggest.h"
#include "analyze/cli/command.h"
#include "analyze/reports/sql/reference.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {
namespace {

Report list_views() {
  Report report;
  Table table{.columns = {{"name", "view"}, {"description", "rows"}, {"columns", ""}}, .text_rows = 0};
  size_t widest = 0;
  for (const ViewReference& view : view_references()) widest = std::max(widest, view.name.size());
  for (const ViewReference& view : view_references()) {
    std::string columns;
    for (const ColumnReference& column : view.columns) columns += (columns.empty() ? "" : ", ") + column.name;
    table.rows.push_back({view.name, view.description, columns});
    report.add(Line{.text = view.description, .lead = fmt::format("{:{}}  ", view.name, widest)});
    report.add(Line{.text = columns, .style = Style::kFaint, .lead = std::string(widest + 2, ' ')});
  }
  report.say("");
  report.say("Times are nanoseconds. 'gpuanalyze schema VIEW' explains the columns of one view.");
  report.add(std::move(table));
  return report;
}

const ViewReference& find_view(const std::string& name) {
  std::vector<std::string> names;
  for (const ViewReference& view : view_references()) {
    if (sqlite3_stricmp(view.name.c_str(), name.c_str()) == 0) return view;
    names.push_back(view.name);
  }
  throw UserError(fmt::format("there is no view '{}'.{} 'gpuanalyze schema' lists them.", name,
                              did_you_mean(name, names)));
}

Report describe_view(const ViewReference& view) {
  Report report;
  report.set("name", view.name);
  report.set("description", view.description);
  report.say(view.name + ": " + view.description, Style::kStrong);
  report.say("");
  // Lines wrap where a table would cut the descriptions.
  Table table{.columns = {{"name", "column"}, {"description", "meaning"}}, .text_rows = 0};
  size_t widest = 0;
  for (const ColumnReference& column : view.columns) widest = std::max(widest, column.name.size());
  for (const ColumnReference& column : view.columns) {
    table.rows.push_back({column.name, column.description});
    report.add(Line{.text = column.description, .lead = fmt::format("{:{}}  ", column.name, widest)});
  }
  report.add(std::move(table));
  return report;
}

int run_schema(const Invocation& invocation) {
  // All traces have one schema, but a wrong path should not pass for a trace.
  if (!invocation.trace.empty()) open_trace_files(invocation.trace);
  if (invocation.has("--markdown")) {
    write_text(stdout, reference_markdown());
  } else {
    print_report(
        invocation.arguments.empty() ? list_views() : describe_view(find_view(invocation.arguments[0])),
        invocation.output);
  }
  return kExitDone;
}

}  // namespace

Command schema_command() {
  return {.name = "schema",
          .group = Group::kTables,
          .summary = "List the views and columns that SQL can query",
          .description = "With the name of a view, explains each of its columns. It needs no trace.",
          .examples = {"gpuanalyze schema", "gpuanalyze schema kernels"},
          .trace = TraceUse::kOptional,
          .arguments = {"[VIEW]"},
          .options = {{.name = "--markdown", .help = "Print the whole reference as Markdown"}},
          .takes_filters = false,
          .run = run_schema};
}

}  // namespace gpuinject::analyze
