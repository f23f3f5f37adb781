#pragma once

#include <string>
#include <string_view>

namespace gpuinject::analyze {

// A label for a name with no template structure: one that a code generator has made of words joined by
// underscores, or one that is still mangled. Any other name comes back as it is.
std::string plain_label(std::string_view name);

}  // namespace gpuinject::analyze
