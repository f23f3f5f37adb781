#include "analyze/sources/text_edits.h"

#include <fmt/core.h>

namespace gpuinject::analyze {

TextEdits::TextEdits(schema::Database& database, std::string_view table, std::string_view column,
                     const Edit& edit)
    : database_(database), update_(fmt::format("UPDATE {} SET {} = ? WHERE rowid = ?", table, column)) {
  schema::Statement row(database,
                        fmt::format("SELECT rowid, {0} FROM {1} WHERE {0} NOT NULL", column, table));
  while (row.step()) {
    std::string text = edit(row.text(1));
    if (text != row.text(1)) edited_.emplace_back(row.integer(0), std::move(text));
  }
}

void TextEdits::store() const {
  schema::Statement update(database_, update_);
  for (const auto& [row, text] : edited_) update.run(schema::ExactText{text}, row);
}

}  // namespace gpuinject::analyze
