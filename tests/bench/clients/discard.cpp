// The floor for overhead: CUPTI makes every record, and nobody reads one.
#include <atomic>
#include <cstdio>

#include "tests/bench/clients/client.h"

namespace gpuinject::bench {
namespace {

std::atomic<size_t> discarded_bytes;

}  // namespace

void on_start() {}

void on_buffer(std::span<uint8_t> records) { discarded_bytes += records.size(); }

// The benchmark reads this line as proof that the client was loaded and got records.
void on_end() { std::fprintf(stderr, "discarded_bytes %zu\n", discarded_bytes.load()); }

}  // namespace gpuinject::bench
