#include "inject/stacks/source_text.h"

#include "inject/stacks/input_file.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kLargestFile = size_t{4} << 20;
constexpr size_t kMostBytes = size_t{8} << 20;
constexpr size_t kLongestLine = 200;

std::string_view trimmed(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  size_t end = std::min(line.find_last_not_of(" \t\r") + 1, kLongestLine);
  while (end > 0 && end < line.size() && (line[end] & 0xC0) == 0x80) --end;  // not within a character
  return line.substr(0, end);
}

}  // namespace

const SourceText::File& SourceText::file(const std::string& path) {
  if (const auto found = files_.find(path); found != files_.end()) return found->second;
  if (bytes_ > kMostBytes) {
    files_.clear();
    bytes_ = 0;
  }
  const InputFile input(path);
  const File& file = files_[path] = {input.read(0, kLargestFile), input.modified_ns()};
  bytes_ += sizeof(File) + path.size() + file.text.size();
  return file;
}

std::string SourceText::line(const std::string& path, int64_t number, int64_t built_ns) {
  // A relative path could mean another file of the same name.
  if (number < 1 || !path.starts_with('/')) return {};
  const File& source = file(path);
  if (source.modified_ns > built_ns) return {};
  std::string_view rest = source.text;
  for (; number > 1 && !rest.empty(); --number)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  return std::string(trimmed(rest.substr(0, rest.find('\n'))));
}

}  // namespace gpuinject::inject
