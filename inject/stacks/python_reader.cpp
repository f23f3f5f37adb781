#include "inject/stacks/python_reader.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "inject/stacks/python_lines.h"

namespace gpuinject::inject {
namespace {

// These are the same in every version.
constexpr size_t kObjectType = 8;
constexpr size_t kObjectLength = 16;
constexpr size_t kStringFlags = 32;
constexpr size_t kBytesContent = 32;
constexpr uint8_t kFirstInterpreterOwner = 3;
constexpr uintptr_t kReferenceTag = 1;

constexpr size_t kLongestText = 4096;
constexpr size_t kLongestLineTable = size_t{4} << 20;

// The first bytes of an object.
template <size_t kBytes>
struct Head {
  std::array<char, kBytes> bytes;

  MemoryPiece from(uintptr_t address, size_t count = kBytes) { return {address, bytes.data(), count}; }
  template <class Value = uintptr_t>
  Value at(size_t offset) const {
    Value value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }
};

struct StringHead : Head<kStringFlags + 1> {
  size_t length() const { return at(kObjectLength); }
  size_t width() const { return (at<uint8_t>(kStringFlags) >> 2) & 7; }
  bool is_compact() const { return at<uint8_t>(kStringFlags) & 32; }
  bool is_ascii() const { return at<uint8_t>(kStringFlags) & 64; }

  bool is_valid(const PythonRuntime& python) const {
    return at(kObjectType) == python.string_type && is_compact() && length() <= kLongestText &&
           (width() == 1 || width() == 2 || width() == 4);
  }
  MemoryPiece characters(uintptr_t address, const PythonLayout& layout, std::string& to) const {
    to.resize(length() * width());
    return {address + (is_ascii() ? layout.ascii_characters : layout.other_characters), to.data(), to.size()};
  }
};

void append_utf8(uint32_t code, std::string& text) {
  // Python stores the bytes of a path that are not UTF-8 as U+DC80 to U+DCFF.
  if (code < 0x80 || (code >= 0xDC80 && code <= 0xDCFF)) {
    text += static_cast<char>(code);
    return;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80 >> more) | (code >> (6 * more)));
  for (int shift = 6 * (more - 1); shift >= 0; shift -= 6)
    text += static_cast<char>(0x80 | ((code >> shift) & 63));
}

void convert_to_utf8(const StringHead& head, std::string& characters) {
  if (head.is_ascii()) return;
  std::string text;
  for (size_t at = 0; at < characters.size(); at += head.width()) {
    uint32_t code = 0;
    std::memcpy(&code, characters.data() + at, head.width());
    append_utf8(code, text);
  }
  characters = text;
}

}  // namespace

uintptr_t PythonReader::innermost_frame(const PythonThread& thread, Access access) const {
  pthread_t owner{};
  uintptr_t frame = 0;
  if (thread.state == 0 ||
      !read_memory(access, {{thread.state + layout_.thread_id, &owner, sizeof owner},
                            {thread.state + layout_.thread_frame, &frame, sizeof frame}}) ||
      owner != thread.owner) {
    return 0;
  }
  if (layout_.cframe_frame < 0 || frame == 0) return frame;
  return read_memory(access, {{frame + layout_.cframe_frame, &frame, sizeof frame}}) ? frame : 0;
}

bool PythonReader::read_frame(uintptr_t address, Access access, RawFrame& frame) const {
  Head<104> head;
  const size_t bytes = std::max(layout_.frame_instruction + sizeof(uintptr_t), layout_.frame_owner + 1);
  if (!read_memory(access, {head.from(address, bytes)})) return false;
  frame.caller = head.at(layout_.frame_caller);
  frame.code = head.at(layout_.frame_code) & ~kReferenceTag;
  if (layout_.minor == 10) {
    frame.instruction = head.at<int32_t>(layout_.frame_instruction);
    return true;
  }
  const uintptr_t first = frame.code + layout_.code_instructions;
  frame.instruction = static_cast<int64_t>(head.at(layout_.frame_instruction) - first) / 2;
  if (head.at<uint8_t>(layout_.frame_owner) >= kFirstInterpreterOwner) frame.code = 0;
  return true;
}

bool PythonReader::add_frame(const RawFrame& frame, Access access, PythonStack& stack) {
  Head<144> code;
  if (!read_memory(access, {code.from(frame.code)}) || code.at(kObjectType) != python_.code_type)
    return false;
  const uintptr_t file_at = code.at(layout_.code_file);
  const uintptr_t function_at = code.at(layout_.code_name);
  const uintptr_t lines_at = code.at(layout_.code_lines);

  StringHead file, function;
  Head<kObjectLength + sizeof(size_t)> lines;
  if (!read_memory(access, {file.from(file_at), function.from(function_at), lines.from(lines_at)}) ||
      !file.is_valid(python_) || !function.is_valid(python_) || lines.at(kObjectType) != python_.bytes_type ||
      lines.at(kObjectLength) > kLongestLineTable) {
    return false;
  }
  lines_.resize(lines.at(kObjectLength));
  if (!read_memory(access, {file.characters(file_at, layout_, file_),
                            function.characters(function_at, layout_, function_),
                            {lines_at + kBytesContent, lines_.data(), lines_.size()}})) {
    return false;
  }
  convert_to_utf8(file, file_);
  convert_to_utf8(function, function_);

  // From 3.13 a hidden frame, with "__init__" for both of its names, sits under each inlined constructor.
  if (file_ == "__init__") return true;
  const auto line =
      python_line(layout_.minor, lines_, code.at<int32_t>(layout_.code_first_line), frame.instruction);
  // Tools that generate code leave the table empty.
  if (!line && !lines_.empty()) return false;
  stack.add({file_, function_, line.value_or(0)});
  return true;
}

void PythonReader::read(const PythonThread& thread, Access access, PythonStack& stack, int most_frames) {
  stack.clear();
  RawFrame frame{.caller = innermost_frame(thread, access)};
  for (int depth = 0; frame.caller != 0 && depth < most_frames; ++depth) {
    if (!read_frame(frame.caller, access, frame) || (frame.code != 0 && !add_frame(frame, access, stack))) {
      stack.clear();
      return;
    }
  }
}

uintptr_t PythonReader::first_argument_of_outermost(const PythonThread& thread, std::string_view function) {
  constexpr int kDeepestStack = 1000;
  uintptr_t outermost = 0;
  uintptr_t code = 0;
  RawFrame frame{.caller = innermost_frame(thread, Access::kChecked)};
  for (int depth = 0; frame.caller != 0 && depth < kDeepestStack; ++depth) {
    const uintptr_t address = frame.caller;
    if (!read_frame(address, Access::kChecked, frame)) return 0;
    if (frame.code != 0) std::tie(outermost, code) = std::pair(address, frame.code);
  }
  uintptr_t name = 0;
  uintptr_t argument = 0;
  const bool was_read =
      read_memory(Access::kChecked, {{code + layout_.code_name, &name, sizeof name},
                                     {outermost + layout_.frame_locals, &argument, sizeof argument}});
  return was_read && text(name) == function ? argument & ~kReferenceTag : 0;
}

std::string PythonReader::text(uintptr_t string) const {
  StringHead head;
  std::string characters;
  if (!read_memory(Access::kChecked, {head.from(string)}) || !head.is_valid(python_) ||
      !read_memory(Access::kChecked, {head.characters(string, layout_, characters)}))
    return "";
  convert_to_utf8(head, characters);
  return characters;
}

uint64_t PythonReader::position(const PythonThread& thread) const {
  constexpr int kFramesHashed = 4;
  uint64_t hash = 0;
  RawFrame frame{.caller = innermost_frame(thread, Access::kDirect)};
  for (int depth = 0; depth < kFramesHashed && read_frame(frame.caller, Access::kDirect, frame); ++depth) {
    if (frame.code != 0) hash = (hash * 1000003 + frame.code) * 1000003 + frame.instruction;
  }
  return hash;
}

uint64_t PythonReader::whole_position(const PythonThread& thread,
                                      bool (*wants_argument)(std::string_view function),
                                      std::vector<uintptr_t>& arguments) const {
  constexpr int kDeepestStack = 1000;
  const auto word_at = [](uintptr_t address) {
    uintptr_t word = 0;
    read_memory(Access::kDirect, {{address, &word, sizeof word}});
    return word;
  };
  arguments.clear();
  uint64_t hash = 0;
  RawFrame frame{.caller = innermost_frame(thread, Access::kDirect)};
  for (int depth = 0; frame.caller != 0 && depth < kDeepestStack; ++depth) {
    const uintptr_t address = frame.caller;
    if (!read_frame(address, Access::kDirect, frame) || frame.code == 0) continue;
    hash = (hash * 1000003 + frame.code) * 1000003 + frame.instruction;
    if (word_at(frame.code + kObjectType) != python_.code_type) continue;
    const uintptr_t name = word_at(frame.code + layout_.code_name);
    StringHead head;
    if (!read_memory(Access::kDirect, {head.from(name)}) || !head.is_valid(python_) || !head.is_ascii())
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!wants_argument({reinterpret_cast<const char*>(name + layout_.ascii_characters), head.length()}))
      continue;
    const uintptr_t argument = word_at(address + layout_.frame_locals) & ~kReferenceTag;
    if (argument != 0) arguments.push_back(argument);
  }
  return hash;
}

}  // namespace gpuinject::inject
