#include "analyze/reports/sql/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "analyze/base/resources.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

constexpr std::string_view kComment = "-- ";
constexpr std::string_view kCreateView = "CREATE VIEW ";

constexpr std::string_view kIntroduction = R"(# Schema

A trace is a SQLite file. These views need no extension, so `sqlite3` and pandas read them as they are, with
SQLite 3.25 or later (3.32 for `sync_stalls`). An older one cannot open the file.
`gpuanalyze schema` prints the same text, and `gpuanalyze schema --markdown` writes this page from the comments
in the `.sql` files.

Text is UTF-8; a byte that is not is written out like `\xe9`. Times are integer nanoseconds after `processes.origin_unix_ns`, and NULL means unknown. Correlation ids repeat
across processes, so join on `process_id` too. Tables named `raw_*` are storage, and may change with the format.
)";

std::string_view first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return text.substr(0, text.find_first_of(" ,(\""));
}

// A column is "EXPRESSION AS name, -- text".
void read_column(std::string_view line, ViewReference& view) {
  constexpr std::string_view kAs = " AS ";
  const size_t comment = line.find(kComment);
  const size_t as = line.rfind(kAs, comment);
  if (comment == std::string_view::npos || as == std::string_view::npos) return;
  view.columns.push_back({std::string(first_word(line.substr(as + kAs.size()))),
                          std::string(line.substr(comment + kComment.size()))});
}

void read_script(std::string_view script, bool derived, std::vector<ViewReference>& views) {
  std::string comment;
  bool in_public_view = false;
  while (!script.empty()) {
    const std::string_view line = script.substr(0, script.find('\n'));
    script.remove_prefix(std::min(line.size() + 1, script.size()));
    if (line.starts_with(kComment)) {
      comment.append(comment.empty() ? "" : " ").append(line.substr(kComment.size()));
      continue;
    }
    if (line.starts_with("CREATE ")) {
      const std::string_view name =
          line.starts_with(kCreateView) ? first_word(line.substr(kCreateView.size())) : "";
      in_public_view = !name.empty() && !name.starts_with("raw_");
      if (in_public_view) views.push_back({std::string(name), comment, {}, derived});
    } else if (in_public_view) {
      read_column(line, views.back());
    }
    comment.clear();
  }
}

std::vector<ViewReference> read_references() {
  std::vector<ViewReference> views;
  // The views that most people want come first.
  constexpr std::string_view kMainFile = "v1/views.sql";
  read_script(embedded_text(schema_files(), kMainFile), false, views);
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name != kMainFile) read_script(file.text, false, views);
  }
  read_script(resource("reports/sql/derived.sql"), true, views);
  return views;
}

}  // namespace

const std::vector<ViewReference>& view_references() {
  static const std::vector<ViewReference> views = read_references();
  return views;
}

std::string reference_markdown() {
  std::string page(kIntroduction);
  page += "\n| View | Rows |\n| --- | --- |\n";
  for (const ViewReference& view : view_references()) {
    page += fmt::format("| [`{0}`](#{0}) | {1} |\n", view.name, view.description);
  }
  for (const ViewReference& view : view_references()) {
    page += fmt::format("\n## {}\n\n", view.name);
    if (view.derived) page += "Only in `gpuanalyze sql` and in a file from `export --to sqlite`.\n\n";
    page += "| Column | Meaning |\n| --- | --- |\n";
    for (const ColumnReference& column : view.columns) {
      page += fmt::format("| `{}` | {} |\n", column.name, column.description);
    }
  }
  return page;
}

}  // namespace gpuinject::analyze
