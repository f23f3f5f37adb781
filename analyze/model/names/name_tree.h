// The structure of a demangled C++ name, in the spellings of GCC, LLVM and Nsight Systems.
#pragma once

#include <string_view>
#include <vector>

namespace gpuinject::analyze {

struct NamePart;

// A type, a function or a literal: the parts between "::", the outermost scope first. Return types, casts,
// qualifiers and anonymous namespaces are left out.
using NameTree = std::vector<NamePart>;

struct NamePart {
  std::string_view text;  // "lambda" for a lambda
  std::vector<NameTree> arguments;
  std::vector<NameTree> parameters;
};

// Takes any text, and skips what is nested very deeply. The tree points into `name`.
NameTree parse_name(std::string_view name);

// Letters, digits, '_', '$' and every byte outside ASCII.
bool is_name_character(char character);

}  // namespace gpuinject::analyze
