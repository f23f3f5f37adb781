// NVML, for a GPU that is too hot, cannot tell its power, and has as many users as STANDIN_GPU_USERS says.
#include <cstdint>
#include <cstdlib>

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(char*, void**) { return 0; }

int nvmlDeviceGetMaxClockInfo(void*, int, unsigned* mhz) {
  *mhz = 2000;
  return 0;
}

int nvmlDeviceGetClockInfo(void*, int clock, unsigned* mhz) {
  *mhz = clock == 1 ? 1000 : 3000;
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void*, uint64_t* reasons) {
  *reasons = 64;
  return 0;
}

int nvmlDeviceGetPowerUsage(void*, unsigned*) { return 3; }

int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, void*) {
  const char* users = std::getenv("STANDIN_GPU_USERS");
  *count = users != nullptr ? std::strtoul(users, nullptr, 10) : 1;
  return 7;
}
}
