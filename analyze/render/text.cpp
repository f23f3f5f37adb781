#include <fmt/core.h>

#include <algorithm>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/render/render.h"
#include "analyze/render/text_table.h"

namespace gpuinject::analyze {
namespace {

// Longer lines of prose are hard to read, however wide the terminal.
constexpr size_t kWidestProse = 100;
constexpr size_t kNarrowestProse = 24;
constexpr size_t kHangingIndent = 6;

// Takes from `text` the words that fit `width`.
std::string_view take_line(std::string_view& text, size_t width) {
  size_t length = fitting_prefix(text, std::max<size_t>(width, 2));
  if (length < text.size()) {
    // Parts that are set apart by two spaces stay whole.
    const size_t between_parts = text.rfind("  ", length);
    const size_t space = between_parts != std::string_view::npos && between_parts > length / 2
                             ? text.find_last_not_of(' ', between_parts) + 1
                             : text.rfind(' ', length);
    if (space != std::string_view::npos && space > 0) length = space;
  }
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(std::min(text.find_first_not_of(' ', length), text.size()));
  return line;
}

class TextRenderer {
 public:
  TextRenderer(const OutputOptions& options, const Terminal& terminal, const TextSink& sink)
      : options_(options), terminal_(terminal), sink_(sink) {}

  void operator()(const Line& line) {
    if (line.text.empty() && line.lead.empty()) return separate();
    const size_t width = std::min(terminal_.width, kWidestProse);
    std::string lead = terminal_text(line.lead, terminal_.ascii);
    std::string right = terminal_text(line.right, terminal_.ascii);
    const std::string text = terminal_text(line.text, terminal_.ascii);
    if (display_width(lead) + kNarrowestProse > width) {
      // A lead that leaves too little room gets a line of its own.
      const std::string_view words = std::string_view(lead).substr(0, lead.find_last_not_of(' ') + 1);
      if (!words.empty()) print(cut_in_middle(words, width, terminal_.ascii));
      lead.assign(kHangingIndent, ' ');
    }
    const size_t indent = display_width(lead);
    std::string_view rest = text;
    do {
      const std::string shown = lead + std::string(take_line(rest, width - std::min(indent, width)));
      const size_t used = display_width(shown) + display_width(right);
      if (!right.empty() && used + 2 <= width) {
        print(styled(shown, line.style) + std::string(width - used, ' ') + styled(right, Style::kGood));
        right.clear();
      } else {
        print(styled(shown, line.style));
      }
      lead.assign(indent, ' ');
    } while (!rest.empty());
    if (!right.empty()) (*this)(Line{line.right, Style::kGood, lead});
  }

  void operator()(const Table& table) {
    if (table.text_rows == 0) return;
    std::vector<Row> rows;
    const bool more = for_each_row(table, options_.row_limit(table, table.text_rows),
                                   [&](const Row& row) { rows.push_back(row); });
    if (rows.empty()) return;
    separate();
    if (!table.sentence.empty()) (*this)(Line{table.sentence});
    bool continued = false;
    for (const std::vector<std::string>& part : lay_out_table(table.columns, rows, terminal_)) {
      if (std::exchange(continued, true)) separate();
      Style style = Style::kStrong;
      for (const std::string& line : part) print(styled(line, std::exchange(style, Style::kPlain)));
    }
    if (more && table.cut_by_top) {
      const std::string rest =
          table.next_row ? "more rows" : counted(table.rows.size() - rows.size(), "more row");
      (*this)(Line{fmt::format("… {}; --top 0 shows all", rest), Style::kFaint});
    }
    separate();
  }

  void separate() { blank_line_due_ = printed_; }

 private:
  std::string styled(const std::string& text, Style style) const {
    constexpr const char* kCodes[] = {"", "1", "2", "33", "32"};
    if (!terminal_.colour || style == Style::kPlain) return text;
    return fmt::format("\033[{}m{}\033[0m", kCodes[static_cast<size_t>(style)], text);
  }

  void print(const std::string& line) {
    sink_((std::exchange(blank_line_due_, false) ? "\n" : "") + line + '\n');
    printed_ = true;
  }

  const OutputOptions& options_;
  const Terminal& terminal_;
  const TextSink& sink_;
  bool printed_ = false;
  bool blank_line_due_ = false;
};

}  // namespace

void render_text(const Report& report, const OutputOptions& options, const Terminal& terminal,
                 const TextSink& sink) {
  TextRenderer renderer(options, terminal, sink);
  for (const std::string& warning : report.warnings) renderer(Line{warning, Style::kWarning, "! "});
  renderer.separate();
  for (const auto& block : report.blocks) std::visit(renderer, block);
}

}  // namespace gpuinject::analyze
