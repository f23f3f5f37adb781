// What an analysis hands to a renderer. Nothing here is escaped yet: each renderer does that for its format.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace gpuinject::analyze {

// A cell or a field. Empty is null in JSON, nothing in CSV and "-" in text.
struct Value {
  Value() = default;
  Value(bool value) : data(value) {}
  Value(double value) : data(value) {}
  Value(std::string value) : data(std::move(value)) {}
  Value(std::string_view value) : data(std::string(value)) {}
  Value(const char* value) : data(std::string(value)) {}
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Value(Integer value) : data(static_cast<int64_t>(value)) {}
  template <class Inner>
  Value(const std::optional<Inner>& value) : Value(value ? Value(*value) : Value()) {}

  bool empty() const { return data.index() == 0; }

  std::variant<std::monostate, bool, int64_t, double, std::string> data;
};

// Empty for schema::kUnknown and for empty text.
Value known(int64_t value);
Value known(const std::string& text);

// How text shows a value. CSV and JSON always hold the plain value.
enum class Unit : uint8_t {
  kText,   // left-aligned, and cut in the middle where the terminal is narrow
  kPlain,  // right-aligned as it is, like an id
  kCount,
  kNanoseconds,
  kInstant,  // a time on the trace's clock, to the microsecond
  kBytes,
  kBytesPerSecond,
  kShare,  // 0 to 1
  kBar,    // 0 to 1, drawn
};

struct Column {
  std::string key;    // in CSV and JSON; empty for a column that only text shows
  std::string title;  // in text; empty for a column that only CSV and JSON hold
  Unit unit = Unit::kText;
  bool optional = false;  // text drops it, from the right, where the terminal is narrow
};

using Row = std::vector<Value>;

struct Table {
  std::string key = "rows";  // in JSON and for --table; empty for a table that only text shows
  std::string sentence;      // stands above it in text
  std::vector<Column> columns;
  std::vector<Row> rows;
  // For rows too many to hold: called after `rows` until it returns false. It can be run once only.
  std::function<bool(Row&)> next_row;
  size_t text_rows = 15;  // how many rows text shows without --top; 0 keeps the table out of text
  bool cut_by_top = true;
};

enum class Style : uint8_t { kPlain, kStrong, kFaint, kWarning, kGood };

// A line that only text shows. `text` wraps under itself, after `lead`; `right` stands at the right margin.
struct Line {
  std::string text;
  Style style = Style::kPlain;
  std::string lead;
  std::string right;
};

struct Report {
  // What is missing from the trace or the answer. First lines in text, "warnings" in JSON, stderr for CSV.
  std::vector<std::string> warnings;
  size_t failures = 0;  // so many of the first warnings are about the program, not the trace
  // Only JSON holds these. A dot in a key nests: "verdict.kind".
  std::vector<std::pair<std::string, Value>> fields;
  // CSV holds the first table that has a key, unless --table names another.
  std::deque<std::variant<Line, Table>> blocks;

  void set(std::string key, Value value) { fields.emplace_back(std::move(key), std::move(value)); }
  void say(std::string text, Style style = Style::kPlain) {
    blocks.emplace_back(Line{std::move(text), style});
  }
  void add(Line line) { blocks.emplace_back(std::move(line)); }
  // The reference stays valid as more is added.
  Table& add(Table table) { return std::get<Table>(blocks.emplace_back(std::move(table))); }
};

// Calls `visit` with the first `limit` rows. Returns whether there are more.
bool for_each_row(const Table& table, size_t limit, const std::function<void(const Row&)>& visit);

}  // namespace gpuinject::analyze
