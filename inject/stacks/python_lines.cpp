#include "inject/stacks/python_lines.h"

namespace gpuinject::inject {
namespace {

// 3.10: pairs of a length in bytes and a change of line.
std::optional<int> line_from_pairs(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int8_t kNoLine = -128;
  int64_t end = 0;
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    const auto change = static_cast<int8_t>(table[at + 1]);
    end += static_cast<uint8_t>(table[at]);
    if (change != kNoLine) line += change;
    if (instruction * 2 < end) return change == kNoLine ? 0 : line;
  }
  return std::nullopt;
}

// Six bits a byte, the lowest first; bit 0 of the result is the sign.
int64_t signed_varint(std::string_view bytes) {
  int64_t value = 0;
  for (size_t at = 0; at < bytes.size() && at < 6; ++at) {
    value |= int64_t{bytes[at] & 63} << (6 * at);
    if (!(bytes[at] & 64)) break;
  }
  return value & 1 ? -(value >> 1) : value >> 1;
}

// From 3.11: only the first byte of an entry has its top bit set, and holds the entry's form and length.
std::optional<int> line_from_locations(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int kFirstOneLineForm = 10, kFirstVarintForm = 13, kNoLocation = 15;
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto head = static_cast<uint8_t>(table[at]);
    if (head < 0x80) continue;
    const int form = (head >> 3) & 15;
    if (form >= kFirstOneLineForm && form != kNoLocation) {
      line += form < kFirstVarintForm ? form - kFirstOneLineForm : signed_varint(table.substr(at + 1));
    }
    end += (head & 7) + 1;
    if (instruction < end) return form == kNoLocation ? 0 : line;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> python_line(int minor_version, std::string_view table, int first_line,
                               int64_t instruction) {
  if (instruction == -1) return first_line;  // the frame has not started
  if (instruction < 0) return std::nullopt;
  return minor_version == 10 ? line_from_pairs(table, first_line, instruction)
                             : line_from_locations(table, first_line, instruction);
}

}  // namespace gpuinject::inject
