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
  Model model{class_name(object)};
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
  module_types_[type_of(object)] = !model.members.empty();
  for (const auto& entry : model.members) module_types_[entry.second.type] = true;
  if (!model.members.empty()) models_[object] = std::move(model);
}

std::optional<bool> ModulePaths::is_module(uintptr_t object) {
  const std::lock_guard lock(mutex_);
  const auto found = module_types_.find(type_of(object));
  return found != module_types_.end() ? std::optional(found->second) : std::nullopt;
}

// The outermost module first. Empty if its tree has not been walked.
std::string ModulePaths::look_up(std::span<const uintptr_t> modules) {
  const std::lock_guard lock(mutex_);
  // A checkpoint calls a layer again with no model around it, so take the largest model that has it.
  const auto size_with_outermost = [&](const auto& entry) {
    const auto member = entry.second.members.find(modules[0]);
    return member != entry.second.members.end() && member->second.type == type_of(modules[0])
               ? entry.second.members.size()
               : 0;
  };
  const auto model = std::ranges::max_element(models_, {}, size_with_outermost);
  if (model == models_.end() || size_with_outermost(*model) == 0) return "";
  std::string path;
  std::string root = model->second.class_name;
  for (const uintptr_t module : modules) {
    const auto member = model->second.members.find(module);
    const bool is_member = member != model->second.members.end() && member->second.type == type_of(module);
    path = is_member ? member->second.path : joined(path, class_name(module));
    if (path.empty()) root = class_name(module);
  }
  // The layers of a bare Sequential are only numbers.
  return path.empty() || std::isdigit(static_cast<unsigned char>(path[0])) != 0 ? joined(root, path) : path;
}

std::optional<std::string> ModulePaths::path_of(std::span<const uintptr_t> calls, bool may_take_gil) {
  std::vector<uintptr_t> modules;
  for (auto object = calls.rbegin(); object != calls.rend(); ++object) {
    if (!is_module(*object).has_value()) {
      if (!may_take_gil) return std::nullopt;
      learn(*object);
    }
    if ((modules.empty() || modules.back() != *object) && is_module(*object) == true)
      modules.push_back(*object);
  }
  if (modules.empty()) return "";
  if (std::string path = look_up(modules); !path.empty()) return path;
  if (!may_take_gil) return std::nullopt;
  learn(modules[0]);
  return look_up(modules);
}

}  // namespace gpuinject::inject
