#include "analyze/import/nsys_import.h"
#include "tests/fuzz/targets/harness.h"

using namespace gpuinject;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return fuzz::check_import([&](schema::Database& target) {
    fuzz::MemoryStream input(data, size, size);
    analyze::import_nsys(analyze::sqlite_copy(input), target, [](double) {});
  });
}
