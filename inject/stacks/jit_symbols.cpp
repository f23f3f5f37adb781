#include "inject/stacks/jit_symbols.h"

#include <fmt/core.h>

#include <cstdlib>

#include "inject/stacks/this_process.h"

namespace gpuinject::inject {
namespace {

using Places = std::map<uintptr_t, CodePlace>;

constexpr uint64_t kBlockBytes = uint64_t{1} << 20;

template <class Describe>
void for_each_within(Places& places, uint64_t start, uint64_t size, Describe describe) {
  for (auto place = places.lower_bound(start); place != places.end() && place->first - start < size;
       ++place) {
    place->second = describe(place->first);
  }
}

// Each line is a start and a size in hexadecimal, and a name.
void read_perf_map(Places& places) {
  const InputFile file(fmt::format("/tmp/perf-{}.map", getpid()));
  const bool of_earlier_process = file.modified_ns() < process_start_ns() - kStartTimeErrorNs;
  if (!file.is_open() || !file.is_ours() || of_earlier_process) return;
  for (uint64_t offset = 0;;) {
    std::string block = file.read(offset, kBlockBytes);
    size_t line = 0;
    for (size_t end = 0; (end = block.find('\n', line)) != std::string::npos; line = end + 1) {
      block[end] = '\0';
      char* rest = block.data() + line;
      const uint64_t start = std::strtoull(rest, &rest, 16);
      const uint64_t size = std::strtoull(rest, &rest, 16);
      if (*rest == ' ') for_each_within(places, start, size, [&](uintptr_t) { return CodePlace{rest + 1}; });
    }
    if (line == 0) return;
    offset += line;
  }
}

// The records of tools/perf/Documentation/jitdump-specification.txt in Linux.
constexpr uint32_t kJitdumpMagic = 0x4A695444;
constexpr uint32_t kCodeLoad = 0;
constexpr uint32_t kDebugInfo = 2;

struct DumpHeader {
  uint32_t magic, version, size;
};
struct RecordHeader {
  uint32_t kind, size;
  uint64_t time;
};
struct CodeLoad {  // followed by a name
  RecordHeader header;
  uint32_t pid, tid;
  uint64_t mapped_at, start, size, index;
};
struct LineTable {  // followed by entries, and comes before its CodeLoad
  RecordHeader header;
  uint64_t start, count;
};
struct LineEntry {  // followed by a file name
  uint64_t address;
  int32_t line, discriminator;
};

void add_line(const InputFile& file, uint64_t table_at, uint64_t code_start, uintptr_t address,
              CodePlace& place) {
  // LLVM and V8 add the size of the ELF header that perf puts before the code.
  constexpr uint64_t kElfHeaderBytes = 0x40;
  const auto table = file.read_as<LineTable>(table_at);
  uint64_t at = table_at + sizeof table;
  const uint64_t shift = file.read_as<LineEntry>(at).address - code_start;
  if (table.start != code_start || (shift != 0 && shift != kElfHeaderBytes)) return;
  for (uint64_t index = 0; index < table.count && at < table_at + table.header.size; ++index) {
    const auto entry = file.read_as<LineEntry>(at);
    if (entry.address - shift > address) return;
    const std::string name = file.read_text(at + sizeof entry);
    if (name != "\xff") place.file = name;  // which stands for the same file again
    place.line = entry.line;
    at += sizeof entry + name.size() + 1;
  }
}

void read_jitdump(const InputFile& file, Places& places) {
  const auto header = file.read_as<DumpHeader>(0);
  if (header.magic != kJitdumpMagic) return;
  uint64_t table_at = 0;
  for (uint64_t at = header.size;;) {
    const auto record = file.read_as<RecordHeader>(at);
    if (record.size < sizeof record || at + record.size > file.size()) return;
    if (record.kind == kDebugInfo) table_at = at;
    if (record.kind == kCodeLoad) {
      const auto code = file.read_as<CodeLoad>(at);
      for_each_within(places, code.start, code.size, [&](uintptr_t address) {
        CodePlace place{file.read_text(at + sizeof code)};
        if (table_at != 0) add_line(file, table_at, code.start, address, place);
        return place;
      });
      table_at = 0;
    }
    at += record.size;
  }
}

}  // namespace

void describe_generated_code(Places& places) {
  read_perf_map(places);
  // A runtime maps its dump into memory to tell profilers where it is.
  const std::string dump_name = fmt::format("/jit-{}.dump", getpid());
  for (const MappedFile& mapped : mapped_files()) {
    if (mapped.path.ends_with(dump_name)) read_jitdump(InputFile(mapped.path), places);
  }
}

}  // namespace gpuinject::inject
