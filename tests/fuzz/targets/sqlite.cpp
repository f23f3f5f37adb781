// The importers of Nsight Systems and nvprof. The seeds decide which of them is reached.
#include "analyze/sources/importers.h"
#include "tests/fuzz/targets/harness.h"

using namespace gpuinject;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return fuzz::check_import([&](schema::Database& target) {
    fuzz::MemoryStream input(data, size, size);
    const analyze::SqliteSource source = analyze::sqlite_copy(input);
    analyze::import_file(analyze::ContentKind::kOtherSqlite, {.database = &source}, target);
  });
}
