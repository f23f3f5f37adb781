// The table of places that reports put under their main one.
#pragma once

#include <string>
#include <vector>

#include "analyze/analysis/places/places.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

class PlaceRows {
 public:
  // `subject` and `time` are the titles of those columns.
  PlaceRows(const Trace& trace, std::string subject, std::string time);

  void add(const std::string& subject, const std::vector<Place>& places);
  // Adds the table "places", the costliest first, and with `whole_stacks` the stacks of its first rows.
  void add_to(Report& report, std::string sentence, bool whole_stacks);

 private:
  const Trace& trace_;
  std::string subject_title_;
  std::string time_title_;
  std::vector<std::pair<std::string, Place>> places_;
};

// The label of the first place, or null.
Value first_place(const std::vector<Place>& places);

void add_stack_lines(Report& report, const Trace& trace, Index stack, const std::string& indent);

}  // namespace gpuinject::analyze
