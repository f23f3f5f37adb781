#include "inject/origins/module_paths.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <vector>

#include "inject/stacks/memory_reader.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kMostModels = 4096;

// A part of CPython's stable interface.
struct PythonApi {
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  }
  int (*take_gil)() = find<int()>("PyGILState_Ensure");
  void (*release_gil)(int) = find<void(int)>("PyGILState_Release");
  void (*fetch_error)(void**, void**, void**) = find<void(void**, void**, void**)>("PyErr_Fetch");
  void (*restore_error)(void*, void*, void*) = find<void(void*, void*, void*)>("PyErr_Restore");
  void (*clear_error)() = find<void()>("PyErr_Clear");
  void* (*intern)(const char*) = find<void*(const char*)>("PyUnicode_InternFromString");
  void* (*attribute)(void*, void*) = find<void*(void*, void*)>("PyObject_GenericGetAttr");
  int (*next_item)(void*, ssize_t*, void**,
                   void**) = find<int(void*, ssize_t*, void**, void**)>("PyDict_Next");
  const char* (*text)(void*) = find<const char*(void*)>("PyUnicode_AsUTF8");
  void (*release)(void*) = find<void(void*)>("Py_DecRef");
};

uintptr_t word_at(uintptr_t address) {
  uintptr_t word = 0;
  read_memory(Access::kDirect, {{address, &word, sizeof word}});
  return word;
}

uintptr_t type_of(uintptr_t object) { return word_at(object + sizeof(uintptr_t)); }

std::string class_name(uintptr_t object) {
  const char* name = nullptr;
  read_memory(Access::kDirect, {{type_of(object) + 3 * sizeof(uintptr_t), &name, sizeof name}});
  return name;
}

std::string joined(const std::string& parent, const std::string& child) {
  return parent.empty() || child.empty() ? parent + child : parent + '.' + child;
}

}  // namespace

void ModulePaths::learn(uintptr_t object) {
  static const PythonApi api;
  if (python_.is_finalizing() != 0) return;
  const int gil = api.take_gil();
  void* error[3] = {};
  api.fetch_error(&error[0], &error[1], &error[2]);
  void* attribute = api.intern("_modules");
  Model model{type_of(object)};
  const std::function<void(void*, const std::string&)> add = [&](void* module, const std::string& path) {
    void* children = api.attribute(module, attribute);
    if (children == nullptr) return api.clear_error();
    const auto address = reinterpret_cast<uintptr_t>(module);
    const bool is_new = model.members.try_emplace(address, Member{type_of(address), path}).second;
    void* key = nullptr;
    void* child = nullptr;
    for (ssize_t position = 0; is_new && api.next_item(children, &position, &key, &child) != 0;) {
      const char* name = api.text(key);
      // torch.compile puts this between its wrapper and the model.
      if (name != nullptr) add(child, std::string_view(name) == "_orig_mod" ? path : joined(path, name));
    }
    api.release(children);
  };
  add(reinterpret_cast<void*>(object), "");  // NOLINT(performance-no-int-to-ptr)
  api.release(attribute);
  api.restore_error(error[0], error[1], error[2]);
  api.release_gil(gil);

  const std::lock_guard lock(mutex_);
  if (models_.size() >= kMostModels) models_.clear();
  if (module_types_.size() >= kMostModels) module_types_.clear();
  module_types_[model.type] = !model.members.empty();
  for (const auto& entry : model.members) module_types_[entry.second.type] = true;
  if (!model.members.empty()) models_[object] = std::move(model);
}

bool ModulePaths::is_module(uintptr_t object) {
  std::unique_lock lock(mutex_);
  if (!module_types_.contains(type_of(object))) {
    lock.unlock();
    learn(object);
    lock.lock();
  }
  const auto found = module_types_.find(type_of(object));
  return found != module_types_.end() && found->second;
}

// The outermost module first. Empty if its tree has not been walked.
std::string ModulePaths::look_up(std::span<const uintptr_t> modules) {
  const std::lock_guard lock(mutex_);
  const auto model = models_.find(modules[0]);
  if (model == models_.end() || model->second.type != type_of(modules[0])) return "";
  std::string path;
  uintptr_t root = modules[0];
  for (const uintptr_t module : modules) {
    const auto member = model->second.members.find(module);
    const bool is_member = member != model->second.members.end() && member->second.type == type_of(module);
    path = is_member ? member->second.path : joined(path, class_name(module));
    if (path.empty()) root = module;
  }
  // The layers of a bare Sequential are only numbers.
  return path.empty() || std::isdigit(static_cast<unsigned char>(path[0])) != 0
             ? joined(class_name(root), path)
             : path;
}

std::string ModulePaths::path_of(std::span<const uintptr_t> calls) {
  std::vector<uintptr_t> modules;
  std::for_each(calls.rbegin(), calls.rend(), [&](uintptr_t object) {
    if ((modules.empty() || modules.back() != object) && is_module(object)) modules.push_back(object);
  });
  if (modules.empty()) return "";
  if (std::string path = look_up(modules); !path.empty()) return path;
  learn(modules[0]);
  return look_up(modules);
}

}  // namespace gpuinject::inject
