#include "analyze/output/render.h"

#include <fmt/core.h>

#include "analyze/support/error.h"

namespace gpuinject::analyze {
namespace {

// The table with this key or, with no key, the first that has one.
const Table& chosen_table(const Report& report, const std::string& key) {
  std::string keys;
  for (const auto& block : report.blocks) {
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr || table->key.empty()) continue;
    if (key.empty() || table->key == key) return *table;
    keys += (keys.empty() ? "" : ", ") + table->key;
  }
  if (keys.empty()) throw UserError("this report has no table; use --format text or json");
  throw UserError(fmt::format("this report has no table '{}'; it has: {}", key, keys));
}

}  // namespace

void print_report(const Report& report, const OutputOptions& options, std::FILE* stream) {
  const TextSink sink = [stream](std::string_view text) { write_text(stream, text); };
  if (options.format == Format::kCsv) {
    for (const std::string& warning : report.warnings) print_message(warning);
    return render_csv(chosen_table(report, options.table), options, sink);
  }
  Report one_table;
  if (!options.table.empty()) {
    one_table = {.warnings = report.warnings, .fields = report.fields};
    Table& table = one_table.add(chosen_table(report, options.table));
    table.text_rows = std::max(table.text_rows, Table{}.text_rows);
  }
  const Report& shown = options.table.empty() ? report : one_table;
  if (options.format == Format::kJson) return render_json(shown, options, sink);
  render_text(shown, options, Terminal::of(stream), sink);
}

}  // namespace gpuinject::analyze
