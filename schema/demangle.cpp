#include "schema/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace gpuinject::schema {
namespace {

// With its recursion limit lifted, the demangler takes about 100 bytes of stack for each character.
constexpr size_t kLongestName = 32 * 1024;

// nvcc puts a prefix before the mangled names of kernels with internal linkage.
std::string_view without_static_prefix(std::string_view name) {
  if (!name.starts_with("__nv_static_")) return name;
  const size_t start = name.find("__Z");
  return start == std::string_view::npos ? name : name.substr(start + 1);
}

}  // namespace

std::string demangle(std::string_view name) {
  const std::string mangled(without_static_prefix(name));
  if (!mangled.starts_with("_Z") || mangled.size() > kLongestName) return std::string(name);
  const std::unique_ptr<char, decltype(&std::free)> text(
      cplus_demangle_v3(mangled.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT), &std::free);
  return text ? std::string(text.get()) : std::string(name);
}

}  // namespace gpuinject::schema
