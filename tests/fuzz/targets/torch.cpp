#include "analyze/sources/importers.h"
#include "tests/fuzz/targets/harness.h"

using namespace gpuinject;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return fuzz::check_import([&](schema::Database& target) {
    std::unique_ptr<analyze::ByteStream> input =
        std::make_unique<fuzz::MemoryStream>(data, size, 1 + size % 200);
    if (analyze::is_gzip(*input)) input = analyze::gunzip(std::move(input));
    input = analyze::as_utf8(std::move(input));
    analyze::import_file(analyze::ContentKind::kJson, {.bytes = input.get()}, target);
  });
}
