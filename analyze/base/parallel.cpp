#include "analyze/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuinject::analyze {
namespace {

// Each worker holds its own copy of some state, so memory grows with their number.
constexpr int kMostWorkers = 8;

std::atomic<int>& spare_cores() {
  static std::atomic<int> spare = [] {
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return std::min(cores, kMostWorkers) - 1;
  }();
  return spare;
}

bool take_spare_core() {
  if (--spare_cores() >= 0) return true;
  ++spare_cores();
  return false;
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::exception_ptr failure;
  std::once_flag failed;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      next = count;
    }
  };
  {
    std::vector<std::jthread> workers;
    while (workers.size() + 1 < count && take_spare_core()) {
      workers.emplace_back([&] {
        drain();
        ++spare_cores();
      });
    }
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

void in_parallel(std::initializer_list<std::function<void()>> jobs) {
  parallel_for(jobs.size(), [&](size_t index) { jobs.begin()[index](); });
}

}  // namespace gpuinject::analyze
