#include "analyze/sources/content.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/safe_text.h"
#include "analyze/sources/other_formats.h"
#include "schema/format.h"
#include "schema/side_files.h"

namespace gpuinject::analyze {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSqliteMagic = "SQLite format 3\0"sv;
constexpr size_t kApplicationIdOffset = 68;
constexpr size_t kSniffedBytes = 4096;

bool has_our_application_id(std::string_view header) {
  if (header.size() < kApplicationIdOffset + 4) return false;
  uint32_t id = 0;
  for (const char byte : header.substr(kApplicationIdOffset, 4)) id = id << 8 | static_cast<uint8_t>(byte);
  return id == schema::kApplicationId;
}

bool is_nsys_report(const std::string& path, std::string_view header) {
  if (header.starts_with("NVIDIA Tegra Profiler Report") ||
      header.starts_with("NVIDIA Nsight Systems Report"))
    return true;
  return (path.ends_with(".nsys-rep") || path.ends_with(".qdrep")) && !header.empty() &&
         !header.starts_with('{');
}

ContentKind kind_of_text(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) {
    return text.size() < kSniffedBytes ? ContentKind::kEmpty : ContentKind::kJson;
  }
  return text[first] == '{' || text[first] == '[' ? ContentKind::kJson : ContentKind::kOther;
}

std::string with_extension(const std::string& path, const char* extension) {
  return shell_word(std::filesystem::path(path).replace_extension(extension));
}

const char* archive_kind(std::string_view start) {
  if (start.starts_with("PK\x03\x04")) return "zip";
  if (start.starts_with("\x28\xb5\x2f\xfd")) return "zstd";
  if (start.starts_with("\xfd\x37zXZ")) return "xz";
  if (start.starts_with("BZh")) return "bzip2";
  if (start.starts_with("\x1f\x8b")) return "twice gzipped";
  constexpr size_t kTarMagicOffset = 257;
  return start.size() > kTarMagicOffset && start.substr(kTarMagicOffset).starts_with("ustar") ? "tar"
                                                                                              : nullptr;
}

}  // namespace

Content open_content(const std::string& path, std::function<void(int64_t)> on_read) {
  Content content{.bytes = file_stream(path, std::move(on_read))};
  content.gzipped = is_gzip(*content.bytes);
  if (content.gzipped) content.bytes = gunzip(std::move(content.bytes));
  const std::string_view header = content.bytes->peek(kApplicationIdOffset + 4);
  if (header.starts_with(kSqliteMagic)) {
    constexpr size_t kWriteVersionOffset = 18;
    content.uses_log = header.size() > kWriteVersionOffset && header[kWriteVersionOffset] == 2;
    content.kind = has_our_application_id(header) ? ContentKind::kOwnTrace : ContentKind::kOtherSqlite;
  } else if (is_nsys_report(path, header)) {
    content.kind = ContentKind::kNsysReport;
  } else if (!header.empty() && !format_starting_with(path, header).empty()) {
    content.kind = ContentKind::kOther;
  } else {
    content.bytes = as_utf8(std::move(content.bytes));
    content.kind = kind_of_text(content.bytes->peek(kSniffedBytes));
  }
  return content;
}

std::string advice_on_other_content(const std::string& path, ByteStream& bytes) {
  const std::string_view start = bytes.peek(kSniffedBytes);
  if (path.ends_with(".qdstrm")) {
    return fmt::format(
        "is a raw Nsight Systems recording. Convert it, then give the .sqlite file:\n"
        "  QdstrmImporter -i {0} -o {1}\n  nsys export --type sqlite --output {2} {1}",
        shell_word(path), with_extension(path, ".nsys-rep"), with_extension(path, ".sqlite"));
  }
  if (const std::string_view advice = format_starting_with(path, start); !advice.empty())
    return std::string(advice);
  if (path.ends_with(".ncu-rep")) {
    return "is a Nsight Compute report, which holds counters and no timeline. Read it with `ncu --import`.";
  }
  if (schema::has_side_suffix(path)) {
    return fmt::format("is a side file of a trace. Give {} instead.", path.substr(0, path.rfind('-')));
  }
  if (const char* kind = archive_kind(start)) return fmt::format("is a {} archive. Unpack it first.", kind);
  if (start.starts_with("\177ELF") || start.starts_with("#!")) {
    return fmt::format("is a program, not a trace. To trace it: gpuanalyze run -- {}", shell_word(path));
  }
  return "is not a trace. Give one from gpuinject, Nsight Systems, torch.profiler or nvprof, plain or "
         "gzipped.";
}

}  // namespace gpuinject::analyze
