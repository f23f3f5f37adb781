// Finishes 500 kernels, lets more than a second pass, and then ends in the way that its argument names.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <thread>

__global__ void finished() {}
__global__ void late() {}
__global__ void failing() { assert(false); }

__global__ void spinning(unsigned long long duration_ns) {
  unsigned long long start = 0;
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
  } while (now - start < duration_ns);
}

namespace {

constexpr unsigned long long kMillisecond = 1'000'000;
// Longer than the process lives, yet bounded in case the driver lets it run on.
constexpr unsigned long long kForever = 20'000 * kMillisecond;

void launch_and_wait(void (*kernel)(), int count) {
  for (int index = 0; index < count; ++index) kernel<<<1, 1>>>();
  cudaDeviceSynchronize();
}

void print_time() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::printf("%lld\n", now.tv_sec * 1'000'000'000LL + now.tv_nsec);
  std::fflush(stdout);
}

// The queue never empties, so CUPTI always has an unfinished record.
void die_while_busy(unsigned long long kernel_ns) {
  std::thread([] {
    sleep(3);
    print_time();
    raise(SIGKILL);
  }).detach();
  for (;;) spinning<<<1, 1>>>(kernel_ns);
}

void hang_and_die() {
  spinning<<<1, 1>>>(kForever);
  std::thread([] {
    for (int index = 0; index < 100; ++index) cudaStreamQuery(nullptr);
  }).join();
  sleep(3);
  raise(SIGKILL);
}

void reset_with_work_in_flight() {
  spinning<<<1, 1>>>(200 * kMillisecond);
  cudaDeviceReset();
  launch_and_wait(late, 20);
}

void capture_twice() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  nvtxNameCudaStreamA(stream, "side");
  for (int round = 0; round < 2; ++round) {
    cudaProfilerStart();
    nvtxRangePushA("chosen");
    for (int index = 0; index < 10; ++index) late<<<1, 1, 0, stream>>>();
    spinning<<<1, 1, 0, stream>>>(50 * kMillisecond);
    nvtxRangePop();
    cudaProfilerStop();
    launch_and_wait(finished, 7);
  }
}

const std::map<std::string, void (*)()> kEndings = {
    {"return", [] {}},
    {"exit", [] { std::exit(3); }},
    {"_exit", [] { _exit(4); }},
    {"sigint", [] { std::signal(SIGINT, SIG_DFL), raise(SIGINT); }},
    {"sigterm", [] { raise(SIGTERM); }},
    {"sigkill", [] { raise(SIGKILL); }},
    {"segfault", [] { *static_cast<volatile int*>(nullptr) = 0; }},
    {"assert", [] { launch_and_wait(failing, 1); }},
    {"reset", reset_with_work_in_flight},
    {"exec", [] { execl("/proc/self/exe", "endings", "return", nullptr); }},
    {"fork", [] { fork() == 0 ? std::exit(0) : static_cast<void>(wait(nullptr)); }},
    {"unfinished", [] { spinning<<<1, 1>>>(kForever), usleep(300'000); }},
    {"hang_and_die", hang_and_die},
    {"die_in_short_kernels", [] { die_while_busy(kMillisecond / 100); }},
    {"die_in_long_kernels", [] { die_while_busy(10 * kMillisecond); }},
    {"capture", capture_twice},
};

}  // namespace

int main(int count, char** words) {
  if (count != 2 || kEndings.count(words[1]) == 0) return 2;
  nvtxRangePushA("main");
  launch_and_wait(finished, 500);
  usleep(1'100'000);
  kEndings.at(words[1])();
}
