// From candidates to findings, so that one problem is one finding.
#pragma once

#include <vector>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/diagnosis/tracer_cost.h"

namespace gpuinject::analyze {

// Runs one cause on a process, and names what it finds.
std::optional<Candidate> candidate_of(const Cause& cause, const ProcessAnalysis& analysis);

struct Weighing {
  TracerEffect tracer;
  std::vector<Candidate> standing;  // with their savings
};

Weighing weigh_candidates(const ProcessAnalysis& analysis);

// Drops the candidates that others explain.
void drop_symptoms(std::vector<Candidate>& candidates);

// Moves each root before the first cause that it precedes, unless that one is worth far more.
template <class Item, class FindingOf, class WorthOf>
void put_roots_first(std::vector<Item>& items, FindingOf finding_of, WorthOf worth_of) {
  for (auto root = items.begin(); root != items.end(); ++root) {
    const auto symptom = std::find_if(items.begin(), root, [&](const Item& other) {
      return std::ranges::count(finding_of(*root).cause->precedes, finding_of(other).cause->name) > 0 &&
             worth_of(other) < kWorthBeforeRoot * worth_of(*root);
    });
    std::rotate(symptom, root, std::next(root));
  }
}

}  // namespace gpuinject::analyze
