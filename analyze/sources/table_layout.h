// What the tables' own definitions say about their columns, so that code which copies or shifts a trace needs
// no list of them.
#pragma once

#include <string>
#include <vector>

#include "schema/database.h"

namespace gpuinject::analyze {

struct ColumnLayout {
  std::string name;
  std::string id_of;  // the table whose ids it holds, as its key or as a reference; else empty
  bool is_key = false;
  bool is_instant = false;
  bool is_text = false;
};

struct TableLayout {
  std::string name;
  std::vector<ColumnLayout> columns;
};

// The tables that a writer fills. Those that create_trace fills are the same in every trace, and left out.
const std::vector<TableLayout>& record_tables();

// Adds `shift_ns` to every instant in a trace, and takes it from the origin.
void shift_times(schema::Database& trace, int64_t shift_ns);

}  // namespace gpuinject::analyze
