// The documentation of the public views and tables, read from the comments in their .sql files.
#pragma once

#include <string>
#include <vector>

namespace gpuinject::analyze {

struct ColumnReference {
  std::string name;
  std::string description;
};

struct ViewReference {
  std::string name;
  std::string description;
  std::vector<ColumnReference> columns;
  bool derived = false;  // computed by the analyzer, so absent from a file until it is exported
};

const std::vector<ViewReference>& view_references();

// The text of docs/schema.md.
std::string reference_markdown();

}  // namespace gpuinject::analyze
