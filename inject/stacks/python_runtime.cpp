#include "inject/stacks/python_runtime.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string_view>

namespace gpuinject::inject {
namespace {

template <class Pointer>
Pointer symbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (!address) dlerror();  // the application must not find our failure there
  return reinterpret_cast<Pointer>(address);
}

size_t size_of_symbol(const char* name) {
  Dl_info library{};
  void* entry = nullptr;
  return dladdr1(symbol<void*>(name), &library, &entry, RTLD_DL_SYMENT) != 0 && entry != nullptr
             ? static_cast<const ElfW(Sym)*>(entry)->st_size
             : 0;
}

int minor_version() {
  const auto version = symbol<const char* (*)()>("Py_GetVersion");
  const char* text = version ? version() : "";
  return std::string_view(text).starts_with("3.") ? static_cast<int>(std::strtol(text + 2, nullptr, 10)) : -1;
}

}  // namespace

std::optional<PythonRuntime> find_python() {
  const int minor = minor_version();
  const bool free_threaded = symbol<void*>("_Py_DecRefShared") != nullptr;
  for (const PythonLayout& layout : kPythonLayouts) {
    if (layout.minor != minor || free_threaded || sizeof(void*) != 8) continue;
    NativeFrame evaluator{symbol<uintptr_t>("_PyEval_EvalFrameDefault")};
    find_modules({&evaluator, 1});
    const PythonRuntime python = {
        layout,
        evaluator.module,
        symbol<uintptr_t>("PyCode_Type"),
        symbol<uintptr_t>("PyUnicode_Type"),
        symbol<uintptr_t>("PyBytes_Type"),
        symbol<void* (*)()>("PyGILState_GetThisThreadState"),
        symbol<int (*)()>(minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing"),
        symbol<void* (*)()>("PyInterpreterState_Main"),
        symbol<void* (*)(void*)>("PyInterpreterState_ThreadHead"),
        symbol<void* (*)()>(minor < 13 ? "_PyThreadState_UncheckedGet" : "PyThreadState_GetUnchecked"),
        symbol<uintptr_t>("_PyRuntime"),
        size_of_symbol("_PyRuntime")};
    if (python.module && python.code_type && python.this_thread_state && python.is_finalizing &&
        python.main_interpreter && python.first_thread_state && python.running_thread_state && python.runtime)
      return python;
  }
  return std::nullopt;
}

}  // namespace gpuinject::inject
