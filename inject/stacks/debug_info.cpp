#include "inject/stacks/debug_info.h"

#include <backtrace.h>
#include <link.h>

// libbacktrace calls this in place of dl_iterate_phdr (see stacks.cmake). An entry without a name stands for
// the file that its state was made for; placing that at address 0 makes addresses those of the file.
extern "C" int gpuinject_list_one_module(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  dl_phdr_info info{};
  return visit(&info, sizeof info, data);
}

namespace gpuinject::inject {
namespace {

// Missing or damaged DWARF gives no places, which is all that the caller needs to know.
void ignore_error(void*, const char*, int) {}

int add_place(void* places, uintptr_t, const char* file, int line, const char* function) {
  if (file || function) {
    static_cast<std::vector<CodePlace>*>(places)->push_back(
        {function ? function : "", file ? file : "", line});
  }
  return 0;
}

}  // namespace

DebugInfo::DebugInfo(const InputFile& file) {
  // By descriptor, so that it is the very file that was checked. The first lookup opens it.
  const std::string path = "/proc/self/fd/" + std::to_string(file.descriptor());
  state_ = backtrace_create_state(path.c_str(), 0, ignore_error, nullptr);
  places(0);
}

std::vector<CodePlace> DebugInfo::places(uintptr_t address) const {
  std::vector<CodePlace> places;
  if (state_) backtrace_pcinfo(state_, address, add_place, ignore_error, &places);
  return places;
}

}  // namespace gpuinject::inject
