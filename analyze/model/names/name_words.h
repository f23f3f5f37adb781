// What the words in an identifier say: an operation, a data type, or only how a library is built.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::analyze {

// Splits at underscores and where the case changes, and lowers the case: CUDAFunctor_add is cuda, functor,
// add.
std::vector<std::string> words_of(std::string_view identifier);

// A word that never tells kernels apart, such as "kernel" or "impl".
bool is_noise_word(std::string_view word);
// A word for code that runs some other operation, such as "elementwise" or "parallel".
bool is_wrapper_word(std::string_view word);
// The last word of a type that describes data or tuning, such as "iterator" or "policy".
bool is_plumbing_word(std::string_view word);
// An inline namespace that holds a library's version, such as CUB_300001_SM_900.
bool is_version_scope(std::string_view identifier);

struct DataType {
  // A kernel's floating-point types say more than its integers, which are often indices.
  enum Rank { kNone, kBool, kInteger, kFloat };
  std::string_view name;
  Rank rank = kNone;
};

DataType data_type_named(std::string_view identifier);

}  // namespace gpuinject::analyze
