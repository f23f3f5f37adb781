#pragma once

#include <link.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "inject/stacks/input_file.h"
#include "inject/stacks/loaded_modules.h"

namespace gpuinject::inject {

// The ELF file that a module was loaded from.
class ModuleFile {
 public:
  // Null where the file is gone, or has been replaced by another build.
  static std::unique_ptr<ModuleFile> open(const Module& module);

  explicit ModuleFile(const std::string& path);

  const InputFile& file() const { return file_; }

  // Gives each address the mangled name of the function that holds it, if any does. It makes one pass over
  // the symbols and keeps none, since a framework's library has hundreds of thousands.
  void name_functions(std::map<uintptr_t, std::string>& names) const;

  // About how much DWARF there is, here or in a debug file beside `path`.
  uint64_t debug_bytes(const std::string& path) const;

 private:
  using Section = ElfW(Shdr);

  const Section* section_named(std::string_view name) const;
  bool is_loaded_as(const Module& module) const;

  InputFile file_;
  std::vector<Section> sections_;
  std::string section_names_;
};

}  // namespace gpuinject::inject
