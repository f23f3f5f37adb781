// Numbers as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuinject::analyze {

std::string format_count(int64_t count);           // 300,000
std::string format_number(double number);          // 0.25, 12.5, 1,200
std::string format_duration(int64_t nanoseconds);  // 3.42 µs
std::string format_instant(int64_t nanoseconds);   // 1.204518 s
std::string format_bytes(double bytes);            // 1.50 MB, in powers of ten
std::string format_flops(double per_second);       // 48.2 TFLOP/s
std::string format_share(double share);            // 45%, 0.3%, 99.7%
// "1 kernel", "2,000 kernels". The plural is the singular and an s unless given.
std::string counted(int64_t count, std::string_view singular, std::string_view plural = {});

// 0 where `whole` is 0.
inline double share_of(int64_t part, int64_t whole) {
  return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace gpuinject::analyze
