#include "inject/stacks/loaded_modules.h"

#include <fmt/core.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <tuple>

namespace gpuinject::inject {
namespace {

Module describe(const dl_phdr_info& info) {
  Module module{.path = info.dlpi_name, .bias = info.dlpi_addr, .start = UINTPTR_MAX};
  module.is_program = module.path.empty();
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const uintptr_t start = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      module.start = std::min(module.start, start);
      module.end = std::max<uintptr_t>(module.end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && module.build_id.empty()) {
      module.build_id =
          build_id_in_notes({reinterpret_cast<const char*>(start), segment.p_filesz}, segment.p_align);
    }
  }
  return module;
}

std::string real_path(const Module& module) {
  std::error_code error;
  if (module.is_program) {
    constexpr std::string_view kDeleted = " (deleted)";
    std::string path = std::filesystem::read_symlink("/proc/self/exe", error);
    if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
    return path;
  }
  const std::string path = std::filesystem::canonical(module.path, error);
  return error ? module.path : path;
}

class ModuleTable {
 public:
  static ModuleTable& instance() {
    static auto* const table = new ModuleTable;
    return *table;
  }

  void find(std::span<NativeFrame> frames) {
    const std::lock_guard lock(mutex_);
    refresh();
    for (NativeFrame& frame : frames) frame.module = module_at(frame.address);
  }

 private:
  struct Loaded {
    Module module;
    const Module* lasting = nullptr;
  };

  // A child that is forked while another thread lists the modules inherits the loader's lock held.
  ModuleTable() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void refresh() {
    uint64_t changes = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* count) {
          *static_cast<uint64_t*>(count) = info->dlpi_adds + info->dlpi_subs;
          return 1;
        },
        &changes);
    if (changes == changes_) return;
    changes_ = changes;
    by_end_.clear();
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* table) {
          Module module = describe(*info);
          const uintptr_t end = module.end;
          static_cast<ModuleTable*>(table)->by_end_[end] = {std::move(module)};
          return 0;
        },
        this);
  }

  const Module* module_at(uintptr_t address) {
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || !found->second.module.holds(address)) return nullptr;
    Loaded& loaded = found->second;
    if (!loaded.lasting) {
      Module& module = loaded.module;
      module.path = real_path(module);
      loaded.lasting =
          &ever_seen_.try_emplace({module.bias, module.path, module.build_id}, module).first->second;
    }
    return loaded.lasting;
  }

  std::mutex mutex_;
  uint64_t changes_ = 0;
  std::map<uintptr_t, Loaded> by_end_;
  std::map<std::tuple<uintptr_t, std::string, std::string>, Module> ever_seen_;
};

}  // namespace

void find_modules(std::span<NativeFrame> frames) { ModuleTable::instance().find(frames); }

std::string build_id_in_notes(std::string_view notes, size_t alignment) {
  const size_t mask = alignment == 8 ? 7 : 3;
  ElfW(Nhdr) note;
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const size_t content = (sizeof note + note.n_namesz + mask) & ~mask;
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      std::string id;
      for (const char byte : notes.substr(content, note.n_descsz)) id += fmt::format("{:02x}", uint8_t(byte));
      return id;
    }
    notes.remove_prefix(std::min((content + note.n_descsz + mask) & ~mask, notes.size()));
  }
  return {};
}

}  // namespace gpuinject::inject
