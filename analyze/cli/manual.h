#pragma once

#include <string>

namespace gpuinject::analyze {

// The reference of all commands, from their declarations.
std::string man_page();
std::string markdown_manual();

}  // namespace gpuinject::analyze
