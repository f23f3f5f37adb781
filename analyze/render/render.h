// The renderers: each turns a Report into one format.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "analyze/base/json.h"
#include "analyze/base/text_sink.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

enum class Format : uint8_t { kText, kCsv, kJson };

struct OutputOptions {
  Format format = Format::kText;
  std::optional<size_t> top;  // 0 means all rows
  std::string table;          // the key of the one table to print

  // How many rows of `shown` to print, where `otherwise` applies without --top.
  size_t row_limit(const Table& shown, size_t otherwise = std::numeric_limits<size_t>::max()) const {
    if (!top || !shown.cut_by_top) return otherwise;
    return *top == 0 ? std::numeric_limits<size_t>::max() : *top;
  }
};

// What a terminal, or another stream, can show.
struct Terminal {
  size_t width = 100;
  bool colour = false;
  bool ascii = false;
};

void render_text(const Report& report, const OutputOptions& options, const Terminal& terminal,
                 const TextSink& sink);
void render_csv(const Table& table, const OutputOptions& options, const TextSink& sink);
void render_json(const Report& report, const OutputOptions& options, const TextSink& sink);

// A value as text shows it, not yet made safe for a terminal.
std::string format_value(const Value& value, Unit unit);

Json json_of(const Value& value);

}  // namespace gpuinject::analyze
