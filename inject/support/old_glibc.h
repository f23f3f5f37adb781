// Two functions that came with glibc 2.30. Against an older one, the build includes this in every file.
#pragma once

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }

// A step of the wall clock lengthens or shortens this one wait.
inline int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* until) {
  constexpr int64_t kSecond = 1'000'000'000;
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const int64_t end =
      (wall.tv_sec + until->tv_sec - now.tv_sec) * kSecond + wall.tv_nsec + until->tv_nsec - now.tv_nsec;
  const timespec wall_until{end / kSecond, end % kSecond};
  return sem_timedwait(semaphore, &wall_until);
}
