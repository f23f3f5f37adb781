#include "analyze/sources/stored_secrets.h"

#include <algorithm>

#include "analyze/sources/text_edits.h"
#include "schema/secrets.h"

namespace gpuinject::analyze {
namespace {

struct MaskedColumn {
  const char* table;
  const char* column;
  std::string (*mask)(std::string_view);
};

// What the writer masks.
constexpr MaskedColumn kMaskedColumns[] = {{"raw_process", "command", schema::masked_options},
                                           {"raw_frame", "source_line", schema::masked_source},
                                           {"raw_frame", "file", schema::masked_source},
                                           {"raw_string", "text", schema::masked_urls}};

}  // namespace

bool holds_secrets(schema::Database& trace) {
  return std::ranges::any_of(kMaskedColumns, [&](const MaskedColumn& masked) {
    return !TextEdits(trace, masked.table, masked.column, masked.mask).empty();
  });
}

void mask_secrets(schema::Database& trace) {
  for (const MaskedColumn& masked : kMaskedColumns)
    TextEdits(trace, masked.table, masked.column, masked.mask).store();
}

}  // namespace gpuinject::analyze
