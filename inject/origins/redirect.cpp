#include "inject/origins/redirect.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

namespace gpuinject::inject {
namespace {

struct Redirection {
  std::string_view library;
  std::string_view symbol;
  void* replacement;
};

template <class Value>
Value* at_address(uintptr_t address) {
  return reinterpret_cast<Value*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool write_slot(const dl_phdr_info& library, uintptr_t slot, void* value) {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = slot / page_bytes * page_bytes;
  bool is_protected = false;
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const uintptr_t start = library.dlpi_addr + segment.p_vaddr;
    is_protected |=
        segment.p_type == PT_GNU_RELRO && slot >= start && page + page_bytes <= start + segment.p_memsz;
  }
  if (is_protected && mprotect(at_address<void>(page), page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(at_address<void*>(slot), value, __ATOMIC_RELEASE);
  if (is_protected) mprotect(at_address<void>(page), page_bytes, PROT_READ);
  return true;
}

int redirect_in(dl_phdr_info* library, size_t, void* data) {
  const auto& wanted = *static_cast<const Redirection*>(data);
  const std::string_view path = library->dlpi_name;
  if (path.substr(path.rfind('/') + 1) != wanted.library) return 0;
  std::map<int64_t, uintptr_t> dynamic;
  for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = at_address<ElfW(Dyn)>(library->dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry)
      dynamic[entry->d_tag] = entry->d_un.d_ptr;
  }
  // A library that is built with -fno-plt has its calls in the second table.
  bool found = false;
  for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    for (const ElfW(Rela) & relocation :
         std::span(at_address<ElfW(Rela)>(dynamic[table]), dynamic[bytes] / sizeof(ElfW(Rela)))) {
      const ElfW(Sym)& symbol = at_address<ElfW(Sym)>(dynamic[DT_SYMTAB])[ELF64_R_SYM(relocation.r_info)];
      if (at_address<char>(dynamic[DT_STRTAB] + symbol.st_name) == wanted.symbol)
        found |= write_slot(*library, library->dlpi_addr + relocation.r_offset, wanted.replacement);
    }
  }
  return found ? 1 : 0;
}

}  // namespace

bool redirect_calls(std::string_view library, std::string_view symbol, void* replacement) {
  Redirection wanted{library, symbol, replacement};
  return dl_iterate_phdr(redirect_in, &wanted) != 0;
}

}  // namespace gpuinject::inject
