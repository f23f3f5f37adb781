#include "inject/stacks/python_threads.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace gpuinject::inject {
namespace {

constexpr size_t kWord = sizeof(uintptr_t);

// 0 where it cannot be read.
template <class Value = uintptr_t>
Value value_at(uintptr_t address) {
  Value value{};
  return read_memory(Access::kChecked, {{address, &value, sizeof value}}) ? value : Value{};
}

// Where an instance's attributes are. `values` is 0 if they stand beside their keys.
struct Attributes {
  uintptr_t keys = 0;
  uintptr_t values = 0;
};

Attributes attributes_of(uintptr_t object, const PythonLayout& layout) {
  constexpr size_t kType = 8, kDictOffsetInType = 288, kKeysInDict = 32, kValuesInDict = 40,
                   kInlineValues = 16;
  const uintptr_t type = value_at(object + kType);
  const size_t header = layout.minor >= 13 ? kWord : 0;
  const uintptr_t dict =
      value_at(layout.minor == 10 ? object + value_at(type + kDictOffsetInType) : object - 3 * kWord);
  if (dict != 0 && dict % 2 == 0) {
    const uintptr_t values = value_at(dict + kValuesInDict);
    return {value_at(dict + kKeysInDict), values == 0 ? 0 : values + header};
  }
  return {value_at(type + layout.type_keys), layout.minor == 11   ? value_at(object - 4 * kWord)
                                             : layout.minor == 12 ? dict + 1
                                                                  : object + kInlineValues + header};
}

}  // namespace

// The C library keeps a thread's id in what its pthread_t points to. This thread's own shows where.
PythonThreads::PythonThreads(const PythonRuntime& python) : python_(python) {
  const auto words = value_at<std::array<pid_t, 256>>(pthread_self());
  tid_in_pthread_ = (std::ranges::find(words, gettid()) - words.begin()) % words.size() * sizeof(pid_t);
}

pid_t PythonThreads::tid_of(const PythonThread& thread) const {
  return tid_in_pthread_ == 0 ? 0 : std::max(value_at<pid_t>(thread.owner + tid_in_pthread_), 0);
}

PythonThread PythonThreads::gil_holder() const {
  constexpr size_t kNextThread = 8;
  constexpr uint8_t kActive = 1 << 4;
  constexpr int kMostThreads = 1024;
  const PythonLayout& layout = python_.layout;
  uintptr_t state = 0;
  if (layout.thread_status == 0) {
    state = reinterpret_cast<uintptr_t>(python_.running_thread_state());
  } else if (void* interpreter = python_.main_interpreter()) {
    state = reinterpret_cast<uintptr_t>(python_.first_thread_state(interpreter));
    for (int seen = 0; state != 0 && (value_at<uint8_t>(state + layout.thread_status) & kActive) == 0; ++seen)
      state = seen < kMostThreads ? value_at(state + kNextThread) : 0;
  }
  return {state, state == 0 ? 0 : value_at<pthread_t>(state + layout.thread_id)};
}

// The interpreter's state changes between patch releases. From 3.13 it publishes its own offsets. Before
// that, the collector's state is known by its pointer to the list of the youngest objects, which lies just
// before it.
uintptr_t PythonThreads::find_collecting_flag() const {
  constexpr size_t kFromYoungestList = 72, kToFlag = 104;
  const auto interpreter = reinterpret_cast<uintptr_t>(python_.main_interpreter());
  const PythonLayout& layout = python_.layout;
  if (interpreter == 0) return 0;
  if (layout.published_gc != 0) {
    return interpreter + value_at(python_.runtime + layout.published_gc) +
           value_at(python_.runtime + layout.published_collecting);
  }
  const auto words = value_at<std::array<uintptr_t, 512>>(interpreter);
  for (size_t index = 0; index < words.size(); ++index) {
    const uintptr_t address = interpreter + index * kWord;
    if (words[index] == address - kFromYoungestList) return address + kToFlag;
  }
  return 0;
}

bool PythonThreads::is_collecting() {
  if (collecting_ == 0) collecting_ = find_collecting_flag();
  return collecting_ != 0 && value_at<int>(collecting_) == 1;
}

uintptr_t PythonThreads::attribute(uintptr_t object, std::string_view name, PythonReader& reader) const {
  constexpr size_t kMostAttributes = 64;
  const auto [keys, values] = attributes_of(object, python_.layout);
  // The entries follow a header and a table of indexes. In 3.10 each starts with a hash.
  const bool is_old = python_.layout.minor == 10;
  const uintptr_t first_key = is_old ? keys + 5 * kWord + value_at(keys + kWord) + kWord
                                     : keys + 4 * kWord + (size_t{1} << value_at<uint8_t>(keys + 9) % 16);
  const size_t count = std::min(value_at(keys + (is_old ? 4 : 3) * kWord), kMostAttributes);
  for (size_t index = 0; index < count; ++index) {
    const uintptr_t key = first_key + index * (is_old ? 3 : 2) * kWord;
    if (reader.text(value_at(key)) == name)
      return value_at(values != 0 ? values + index * kWord : key + kWord);
  }
  return 0;
}

// Such a thread starts in Thread._bootstrap(self).
std::string PythonThreads::name_of(const PythonThread& thread, PythonReader& reader) const {
  const uintptr_t self = reader.first_argument_of_outermost(thread, "_bootstrap");
  return self == 0 ? "" : reader.text(attribute(self, "_name", reader));
}

}  // namespace gpuinject::inject
