#include "analyze/export/formats.h"

namespace gpuinject::analyze {

ExportFormat sqlite_format();

const std::vector<ExportFormat>& export_formats() {
  static const std::vector<ExportFormat> formats = {
      sqlite_format(),
  };
  return formats;
}

std::vector<Option> output_options() {
  return {{.name = "--output", .value = "FILE", .help = "The file to write, or - for standard output", .short_name = "-o", .required = true},
          {.name = "--force", .help = "Replace FILE if it exists"}};
}

}  // namespace gpuinject::analyze
