#include "inject/stacks/module_file.h"

#include <algorithm>

#include "inject/stacks/this_process.h"

namespace gpuinject::inject {
namespace {

constexpr uint64_t kLargestSmallSection = uint64_t{1} << 20;
constexpr uint64_t kSymbolsPerRead = 16384;
constexpr uint64_t kUsualCompression = 4;

}  // namespace

std::unique_ptr<ModuleFile> ModuleFile::open(const Module& module) {
  // The kernel keeps a running program's file even after a rebuild has replaced it.
  auto file = std::make_unique<ModuleFile>(module.is_program ? "/proc/self/exe" : module.path);
  if (!file->is_loaded_as(module)) return nullptr;
  return file;
}

ModuleFile::ModuleFile(const std::string& path) : file_(path) {
  const auto header = file_.read_as<ElfW(Ehdr)>(0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shentsize != sizeof(Section)) return;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    sections_.push_back(file_.read_as<Section>(header.e_shoff + index * sizeof(Section)));
  }
  if (header.e_shstrndx >= sections_.size()) return;
  const Section& names = sections_[header.e_shstrndx];
  section_names_ = file_.read(names.sh_offset, std::min<uint64_t>(names.sh_size, kLargestSmallSection));
}

const ModuleFile::Section* ModuleFile::section_named(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(), [&](const Section& section) {
    return section.sh_name < section_names_.size() && name == section_names_.c_str() + section.sh_name;
  });
  return found == sections_.end() ? nullptr : &*found;
}

bool ModuleFile::is_loaded_as(const Module& module) const {
  if (module.build_id.empty()) {
    const std::vector<MappedFile> mapped = mapped_files();
    return file_.is_open() && std::any_of(mapped.begin(), mapped.end(), [&](const MappedFile& file) {
             return file.start <= module.start && module.start < file.end && file.inode == file_.inode();
           });
  }
  return std::any_of(sections_.begin(), sections_.end(), [&](const Section& section) {
    return section.sh_type == SHT_NOTE && section.sh_size <= kLargestSmallSection &&
           build_id_in_notes(file_.read(section.sh_offset, section.sh_size), section.sh_addralign) ==
               module.build_id;
  });
}

void ModuleFile::name_functions(std::map<uintptr_t, std::string>& names) const {
  using Symbol = ElfW(Sym);
  const Section* table = section_named(".symtab");
  if (!table) table = section_named(".dynsym");
  if (!table || table->sh_link >= sections_.size()) return;
  const uint64_t strings = sections_[table->sh_link].sh_offset;
  const uint64_t size = std::min<uint64_t>(table->sh_size, file_.size());

  constexpr uint64_t kStep = kSymbolsPerRead * sizeof(Symbol);
  for (uint64_t offset = 0; offset < size; offset += kStep) {
    const std::string block = file_.read(table->sh_offset + offset, std::min(kStep, size - offset));
    for (size_t at = 0; at + sizeof(Symbol) <= block.size(); at += sizeof(Symbol)) {
      Symbol symbol;
      std::memcpy(&symbol, block.data() + at, sizeof symbol);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      for (auto name = names.lower_bound(symbol.st_value);
           name != names.end() && name->first - symbol.st_value < symbol.st_size; ++name) {
        if (name->second.empty()) name->second = file_.read_text(strings + symbol.st_name);
      }
    }
  }
}

uint64_t ModuleFile::debug_bytes(const std::string& path) const {
  if (const Section* info = section_named(".debug_info")) {
    return info->sh_size * (info->sh_flags & SHF_COMPRESSED ? kUsualCompression : 1);
  }
  const Section* link = section_named(".gnu_debuglink");
  if (!link) return 0;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::string name = file_.read_text(link->sh_offset);
  return std::max(InputFile(folder + name).size(), InputFile(folder + ".debug/" + name).size());
}

}  // namespace gpuinject::inject
