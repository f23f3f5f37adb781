#include <cstdint>

extern "C" void standinCall(const char* name, int64_t duration_ns, uint32_t result);

extern "C" int run() {
  standinCall("cudaMalloc", 0, 0);  // here: library
  return 0;
}
