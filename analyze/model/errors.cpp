#include "analyze/model/errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace gpuinject::analyze {
namespace {

struct ErrorName {
  int64_t number;
  std::string_view runtime;
  std::string_view driver;
};

constexpr ErrorName kErrorNames[] = {
#include "analyze/model/error_names.inc"
};

std::string driver_name(const ErrorName& error) {
  if (!error.driver.empty()) return std::string(error.driver);
  std::string name;
  unsigned char previous = 'A';
  for (const unsigned char letter : error.runtime) {
    if (std::isupper(letter) != 0 && std::isupper(previous) == 0) name += '_';
    name += static_cast<char>(std::toupper(previous = letter));
  }
  return name;
}

}  // namespace

bool is_failure(const Site& site) {
  constexpr int64_t kNotReady = 600;
  // cudaGetLastError repeats another call's error, and libraries probe with getters.
  return site.result != kUnknown && site.result != 0 && site.result != kNotReady &&
         site.kind != CallKind::kGetter;
}

std::string describe_result(const CallName& call, int64_t result) {
  const ErrorName* error = std::ranges::find(kErrorNames, result, &ErrorName::number);
  if (error == std::end(kErrorNames)) return fmt::format("{} returned error {}", call.name, result);
  const std::string name = driver_name(*error);
  std::string words = name;
  for (char& letter : words) letter = letter == '_' ? ' ' : static_cast<char>(std::tolower(letter));
  const bool by_runtime = call.name.starts_with("cuda") && !error->runtime.empty();
  return fmt::format("{} returned error {}, {} ({}{})", call.name, result, words,
                     by_runtime ? "cudaError" : "CUDA_ERROR_", by_runtime ? error->runtime : name);
}

}  // namespace gpuinject::analyze
