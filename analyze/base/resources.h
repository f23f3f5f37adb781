#pragma once

#include "schema/embedded_file.h"

namespace gpuinject {

// The .sql, .html, .css and .js files under analyze/.
std::span<const EmbeddedFile> analyzer_files();

namespace analyze {

// `name` is the path from analyze/, such as "model/reading/records.sql".
inline std::string_view resource(std::string_view name) { return embedded_text(analyzer_files(), name); }

}  // namespace analyze
}  // namespace gpuinject
