#include "analyze/reports/redaction/redaction.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyze/reports/redaction/redacted_frames.h"
#include "analyze/reports/redaction/redactor.h"
#include "analyze/sources/merge.h"
#include "analyze/sources/note_codes.h"
#include "analyze/sources/table_layout.h"
#include "analyze/sources/text_edits.h"

namespace gpuinject::analyze {
namespace {

using schema::Database;
using schema::Statement;

struct AliasedColumn {
  const char* table;
  const char* column;
  const char* kind;
};

constexpr AliasedColumn kAliasedColumns[] = {
    {"raw_process", "host", "host"}, {"raw_process", "run_id", "run"}, {"raw_device", "uuid", "gpu"}};

TextEdits aliases_in(Database& trace, const AliasedColumn& aliased, Redactor& redactor) {
  return {trace, aliased.table, aliased.column,
          [&](std::string_view name) { return redactor.alias(aliased.kind, name); }};
}

// The words of a command are stored with spaces between them, so the first can be a part of a folder's name.
std::string program_of(std::string_view command) {
  const std::string_view first = command.substr(0, command.find(' '));
  const size_t slash = first.rfind('/');
  const std::string_view rest = command.substr(first.size());
  const bool may_go_on = slash != std::string_view::npos && !first.substr(0, slash).ends_with("/bin") &&
                         rest.find('/') < std::min({rest.find(" -"), rest.find(" /"), rest.find(" ."),
                                                    rest.find('='), rest.find(':')});
  return may_go_on ? "program" : std::string(first.substr(slash + 1));
}

// Frames of one module can need different stand-ins for it, so the modules are stored anew.
void redact_frames(Database& trace) {
  std::vector<std::pair<int64_t, schema::Frame>> frames;
  for (Statement row(
           trace,
           "SELECT f.id, f.language, m.path, m.build_id, f.function, f.file, f.source_line FROM raw_frame f "
           "LEFT JOIN raw_module m ON m.id = f.module_id");
       row.step();) {
    const auto text = [&](int column) { return std::string(row.text(column)); };
    frames.emplace_back(row.integer(0),
                        without_user_folders({text(1), text(2), text(3), 0, text(4), text(5), 0, text(6)}));
  }
  trace.execute("DELETE FROM raw_module");
  std::map<std::pair<std::string, std::string>, int64_t> modules;
  Statement update(trace, "UPDATE raw_frame SET module_id = ?, file = ?, source_line = ? WHERE id = ?");
  for (const auto& [id, frame] : frames) {
    const auto [module, is_new] = modules.try_emplace({frame.module, frame.build_id}, kUnknown);
    if (is_new && !frame.module.empty()) {
      Statement(trace, "INSERT INTO raw_module VALUES (NULL, ?, ?)").run(frame.module, frame.build_id);
      module->second = trace.last_row_id();
    }
    update.run(module->second, frame.file, frame.source_line, id);
  }
}

// Every column of text is cleaned, so that a new table needs no code here.
void redact_texts(Database& trace, const Redactor& redactor) {
  for (const TableLayout& table : record_tables()) {
    for (const ColumnLayout& column : table.columns) {
      const auto is_this = [&](const AliasedColumn& one) {
        return table.name == one.table && column.name == one.column;
      };
      const bool is_done = table.name == "raw_module" ||
                           (table.name == "raw_frame" && column.name == "file") ||
                           std::ranges::any_of(kAliasedColumns, is_this);
      if (!column.is_text || is_done) continue;
      // A host can have the name of a function, which analyses go by.
      const bool is_code = table.name == "raw_kernel_name" || table.name == "raw_frame";
      TextEdits(trace, table.name, column.name, [&](std::string_view text) {
        return is_code ? without_folders(text) : redactor.text(text);
      }).store();
    }
  }
}

void redact_trace(Database& trace, Redactor& redactor) {
  // Variables that only choose between behaviours stay, since findings rest on them.
  trace.execute(R"(
    DELETE FROM raw_fact WHERE kind = 'library' OR kind = 'variable' AND (
      value GLOB '*/*' OR name GLOB '*VISIBLE*' OR name GLOB '*_ID' OR name GLOB '*OUTPUT' OR name GLOB '*_RUN');
    UPDATE raw_jit SET cache_path = NULL)");
  Statement(trace, "UPDATE raw_note SET message = ? WHERE code = ?")
      .run(kRedactedLeftOut, kUnreadableFileNote);
  TextEdits(trace, "raw_process", "command", program_of).store();
  redact_frames(trace);
  redact_texts(trace, redactor);
  for (const AliasedColumn& aliased : kAliasedColumns) aliases_in(trace, aliased, redactor).store();
}

}  // namespace

TraceFiles redacted(const TraceFiles& files) {
  Redactor redactor(Redactor::Aliases::kNumbers);
  // One file can mention the host of another, so all aliases are chosen first.
  for (const auto& file : files.files) {
    Database trace = file->connect();
    for (const AliasedColumn& aliased : kAliasedColumns) aliases_in(trace, aliased, redactor);
  }
  // The names of files hold those of hosts.
  TraceFiles result{.path = "trace", .unreadable = {files.unreadable.size(), std::string(kRedactedLeftOut)}};
  for (const auto& file : files.files) {
    try {
      result.files.push_back(edited_copy({file}, fmt::format("trace-{}", result.files.size() + 1),
                                         [&](Database& copy) { redact_trace(copy, redactor); }));
    } catch (const DamagedTrace&) {
      if (result.files.empty() && file == files.files.back()) throw;
      result.unreadable.emplace_back(kRedactedLeftOut);
    }
  }
  return result;
}

Digest redacted(Digest digest) {
  Redactor redactor(Redactor::Aliases::kHashes);
  for (RankDigest& rank : digest.ranks) {
    rank.file = "trace";
    rank.host = redactor.alias("host", rank.host);
    rank.run_id = redactor.alias("run", rank.run_id);
    for (std::string& gpu : rank.gpus) gpu = redactor.alias("gpu", gpu);
  }
  for (RankDigest& rank : digest.ranks) {
    for (std::string& warning : rank.warnings)
      warning = warning.find(kLeftOutOfMerge) != std::string::npos ? std::string(kRedactedLeftOut)
                                                                   : redactor.text(warning);
    for (FindingDigest& finding : rank.findings) {
      for (std::string* text : {&finding.title, &finding.where, &finding.advice})
        *text = redactor.text(*text);
    }
  }
  for (const auto& [name, sketch] : std::exchange(digest.kernels, {}))
    digest.kernels[without_folders(name)].merge(sketch);
  std::ranges::fill(digest.left_out, kRedactedLeftOut);
  digest.filter = redactor.text(digest.filter);
  return digest;
}

}  // namespace gpuinject::analyze
