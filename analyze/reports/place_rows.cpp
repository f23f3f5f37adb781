#include "analyze/reports/place_rows.h"

#include "analyze/base/units.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kPlacesShown = 8;

Value stack_text(const Trace& trace, Index stack) {
  std::string text;
  for (const std::string& frame : describe_stack(trace, stack)) text += (text.empty() ? "" : "\n") + frame;
  return known(text);
}

}  // namespace

PlaceRows::PlaceRows(const Trace& trace, std::string subject, std::string time)
    : trace_(trace), subject_title_(std::move(subject)), time_title_(std::move(time)) {}

void PlaceRows::add(const std::string& subject, const std::vector<Place>& places) {
  for (const Place& place : places) places_.emplace_back(subject, place);
}

void PlaceRows::add_to(Report& report, std::string sentence, bool whole_stacks) {
  std::stable_sort(places_.begin(), places_.end(), [](const auto& left, const auto& right) {
    return std::pair(left.second.time, left.second.count) > std::pair(right.second.time, right.second.count);
  });
  Table& table = report.add(Table{.key = "places",
                                  .sentence = std::move(sentence),
                                  .columns = {{"where", "where"},
                                              {"count", "", Unit::kCount},
                                              {"estimated", ""},
                                              {"", "count", Unit::kPlain},
                                              {"time_ns", time_title_, Unit::kNanoseconds},
                                              {"source_line", "line", Unit::kText, true},
                                              {"name", subject_title_, Unit::kText, true},
                                              {whole_stacks ? "stack" : "", ""}},
                                  .text_rows = kPlacesShown});
  for (const auto& [subject, place] : places_) {
    table.rows.push_back({place.label, place.count, place.estimated,
                          (place.estimated ? "≈" : "") + format_count(place.count), place.time,
                          known(place.source_line), known(subject),
                          whole_stacks ? stack_text(trace_, place.stack) : Value()});
  }
  for (size_t index = 0; whole_stacks && index < std::min(places_.size(), kPlacesShown); ++index) {
    const Place& place = places_[index].second;
    if (place.stack == kNone) continue;
    report.say("");
    report.say(place.label, Style::kStrong);
    add_stack_lines(report, trace_, place.stack, "    ");
  }
  if (whole_stacks && trace_.stacks.empty())
    report.say("This trace holds no call stacks. " + std::string(schema::how_to_record("raw_call_stack")),
               Style::kFaint);
}

Value first_place(const std::vector<Place>& places) {
  return places.empty() ? Value() : Value(places[0].label);
}

void add_stack_lines(Report& report, const Trace& trace, Index stack, const std::string& indent) {
  for (std::string& frame : describe_stack(trace, stack))
    report.add(Line{std::move(frame), Style::kFaint, indent});
}

}  // namespace gpuinject::analyze
