// Calls the stand-in from known lines: native CASE [ARGUMENTS]
#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>

extern "C" {
void standinLaunchKernel(const char* name, int64_t duration_ns);
void standinDeviceSynchronize();
void standinCall(const char* name, int64_t duration_ns, uint32_t result);
}

namespace {

volatile int calls = 0;  // work after each call keeps it from becoming a jump

[[gnu::always_inline]] inline void allocate() {
  standinCall("cudaMalloc", 0, 0);  // here: inlined
  calls = calls + 1;
}

[[gnu::noinline]] void loop() {
  for (int step = 0; step < 200'000; ++step) {
    allocate();                       // here: often
    allocate();                       // here: as_often
    if (step % 4 == 0) allocate();    // here: quarter
    if (step == 190'000) allocate();  // here: late
  }
  standinCall("cudaDeviceSynchronize", 20'000'000, 0);  // here: long_wait
  calls = calls + 1;
}

[[gnu::noinline]] void gaps() {
  for (int step = 1; step <= 20'000; ++step) {
    standinLaunchKernel("work", 100);  // here: after_gap
    standinLaunchKernel("work", 100);  // here: before_gap
    if (step % 5000 == 4000) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  standinDeviceSynchronize();
}

// Puts another build in the place of a library after loading it.
int replace(const char* library, const char* other) {
  const auto run = reinterpret_cast<int (*)()>(dlsym(dlopen(library, RTLD_NOW), "run"));
  if (*other && std::rename(other, library) != 0) return 1;
  return run();
}

}  // namespace

int main(int, char** arguments) {
  const std::string name = arguments[1];
  if (name == "loop") loop();
  if (name == "gaps") gaps();
  if (name == "once") allocate();  // here: once
  return name == "replace" ? replace(arguments[2], arguments[3]) : 0;
}
