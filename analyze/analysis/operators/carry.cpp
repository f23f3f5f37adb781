#include "analyze/analysis/operators/carry.h"

#include "analyze/analysis/knowledge/kernel_facts.h"
#include "analyze/analysis/operators/stretch_index.h"

namespace gpuinject::analyze {
namespace {

// A shorter run of kernels occurs in unrelated places by chance, so it tells no more than the operator.
constexpr Index kShortestTellingRun = 4;
// A product's grid can be the same for all sizes, but not those of this many launches beside it.
constexpr size_t kNeighbours = 8;
constexpr int64_t kLargestScalar = 16;
// Bounds the index's memory. More are recorded only where all launches are, which leaves little to carry.
constexpr size_t kMostRecorded = 1'000'000;

enum OriginField : uint8_t { kOperatorField, kPassField, kStackField, kFoldedField, kModuleField, kFields };
using Fields = uint8_t;  // a bit for each
constexpr Fields kAllFields = (1 << kFields) - 1;
using FieldValues = std::array<int64_t, kFields>;

std::vector<FieldValues> number_fields(const std::vector<Origin>& origins) {
  std::unordered_map<std::string_view, int64_t> numbers;
  const auto number = [&](std::string_view text) {
    return numbers.try_emplace(text, numbers.size()).first->second;
  };
  std::vector<FieldValues> values;
  values.reserve(origins.size());
  for (const Origin& one : origins)
    values.push_back({number(one.operator_name), number(one.backward), one.stack, number(one.folded_module),
                      number(one.module)});
  return values;
}

// cuBLAS chooses its kernels by the shapes, so all products count as one kernel, and what serves them as
// none.
constexpr Index kServesNext = kNone - 1;
constexpr Index kServesLast = kNone - 2;
constexpr Index kAnyProduct = kNone - 3;

std::vector<Index> symbols_of_names(const Trace& trace) {
  std::vector<Index> symbols;
  for (const OperationName& name : trace.operation_names) {
    const KernelFacts facts = facts_of(name);
    symbols.push_back(name.kind == OperationKind::kMemset ? kServesNext
                      : facts.has(kEndsProduct)           ? kServesLast
                      : facts.role == Role::kProduct      ? kAnyProduct
                                                          : symbols.size());
  }
  return symbols;
}

class Carrier {
 public:
  Carrier(Trace& trace, Process& process, const std::vector<FieldValues>& fields,
          const std::vector<Index>& symbols)
      : trace_(trace),
        process_(process),
        fields_(fields),
        symbols_(symbols),
        launches_(process.threads.size()) {}

  void run() {
    bool lacks_any = false;
    for (Index index = 0; index < process_.operations.size(); ++index) {
      const Operation& operation = process_.operations[index];
      if (!is_launch(operation)) continue;
      lacks_any |= operation.origin == kNone;
      if (!serves(operation)) launches_[thread_of(operation)].push_back(index);
    }
    if (!lacks_any) return;
    for (const BigVector<Index>& launches : launches_) learn(launches);
    if (recorded_.empty()) return;
    agreed_.assign(index_.states(), kAllFields);
    index_.from_longest([&](Index state, Index shorter) {
      agreed_[shorter] &= agreed_[state] & equal_fields(recorded_at(state), recorded_at(shorter));
    });
    for (const BigVector<Index>& launches : launches_) carry(launches);
    carry_to_servants();
  }

 private:
  bool is_launch(const Operation& operation) const {
    return operation.call != kNone && !operation.in_graph && !trace_.name_of(operation).communicates;
  }
  // Reading a single value is another operator than copying a tensor.
  Index symbol_of(const Operation& operation) const {
    const bool is_scalar = operation.kind == OperationKind::kCopy && operation.bytes <= kLargestScalar;
    return symbols_[operation.name] + (is_scalar ? symbols_.size() : 0);
  }
  bool serves(const Operation& operation) const {
    return symbol_of(operation) == kServesNext || symbol_of(operation) == kServesLast;
  }
  Index thread_of(const Operation& operation) const {
    return process_.thread_of(process_.calls[operation.call]);
  }
  Index recorded_at(Index state) const { return recorded_[index_.first_end(state)]; }

  Fields equal_fields(Index origin, Index other) const {
    Fields equal = 0;
    for (int field = 0; field < kFields && origin != kNone && other != kNone; ++field)
      equal |= static_cast<int>(fields_[origin][field] == fields_[other][field]) << field;
    return equal;
  }

  // Stands for the origin's site and the grids of a launch and of those before it, or after it.
  int64_t grids_key(Index origin, const BigVector<Index>& launches, size_t place, bool after) const {
    std::array<int64_t, kNeighbours + 1 + kModuleField> key{};
    for (size_t step = 0; step <= kNeighbours; ++step) {
      const size_t neighbour = after ? place + step : place - step;
      if (neighbour >= launches.size()) break;
      const Operation& operation = process_.operations[launches[neighbour]];
      key[step] = operation.is_kernel() ? operation.config : ~operation.bytes;
    }
    std::copy_n(fields_[origin].begin(), kModuleField, key.begin() + kNeighbours + 1);
    return static_cast<int64_t>(schema::IntegersHash{}(key)*2 + (after ? 1 : 0));
  }

  void learn(const BigVector<Index>& launches) {
    for (size_t place = 0; place <= launches.size() && recorded_.size() < kMostRecorded; ++place) {
      const Index origin = place < launches.size() ? process_.operations[launches[place]].origin : kNone;
      if (origin == kNone && (recorded_.empty() || recorded_.back() == kNone)) continue;
      recorded_.push_back(origin);
      index_.append(origin == kNone ? kNone : symbol_of(process_.operations[launches[place]]));
      if (origin == kNone) continue;
      const std::string& shapes = trace_.origins[origin].shapes;
      const auto first = first_at_site_.try_emplace(fields_[origin], origin).first;
      if (first->second != kNone && trace_.origins[first->second].shapes != shapes) first->second = kNone;
      ++times_recorded_[origin];
      for (const bool after : {false, true}) {
        Index& known = by_grids_.try_emplace(grids_key(origin, launches, place, after), origin).first->second;
        if (known != kNone && trace_.origins[known].shapes != shapes) known = kNone;
      }
    }
  }

  // The recorded origin whose shapes this launch has, if the grids tell.
  Index with_same_shapes(Index origin, const BigVector<Index>& launches, size_t place) {
    for (const bool after : {false, true}) {
      const auto known = by_grids_.find(grids_key(origin, launches, place, after));
      if (known == by_grids_.end() || known->second == kNone) continue;
      // Shapes that differ a little have the same grids, so where they vary, they must have come back.
      if (first_at_site_[fields_[known->second]] != kNone || times_recorded_[known->second] > 1)
        return known->second;
    }
    return kNone;
  }

  Index derive(Index origin, Fields fields, Index shaped) {
    if ((fields & 1 << kOperatorField) == 0) return kNone;
    if (fields == kAllFields && shaped == origin) return origin;
    const auto [entry, is_new] = derived_.try_emplace({origin, fields, shaped}, trace_.origins.size());
    if (!is_new) return entry->second;
    Origin derived = trace_.origins[origin];
    if ((fields & 1 << kPassField) == 0) derived.backward.clear();
    if ((fields & 1 << kStackField) == 0) derived.stack = kNone;
    if ((fields & 1 << kFoldedField) == 0) derived.folded_module.clear();
    if ((fields & 1 << kModuleField) == 0) derived.module = derived.folded_module;
    derived.shapes_vary = shaped == kNone && !derived.shapes.empty();
    derived.shapes = trace_.origin(shaped).shapes;
    derived.arguments = trace_.origin(shaped).arguments;
    trace_.origins.push_back(std::move(derived));
    return entry->second;
  }

  void carry(const BigVector<Index>& launches) {
    BigVector<StretchIndex::Match> matches;
    StretchIndex::Match match;
    for (const Index launch : launches)
      matches.push_back(match = index_.extend(match, symbol_of(process_.operations[launch])));
    // Going backwards, a run that has become unambiguous settles its own beginning.
    Index end = 0;
    Index left = 0;
    Fields fields = 0;
    for (size_t place = launches.size(); place-- > 0; --end, left -= left > 0 ? 1 : 0) {
      match = matches[place];
      const bool tells = match.length >= kShortestTellingRun;
      const Fields own =
          match.length == 0 ? 0 : agreed_[match.state] & (tells ? kAllFields : 1 << kOperatorField);
      if (left == 0 || (tells && (own & fields) == fields)) {
        end = index_.first_end(match.state);
        left = tells ? match.length : 0;
        fields = own;
      }
      Operation& operation = process_.operations[launches[place]];
      if (operation.origin != kNone || fields == 0) continue;
      const bool has_site = (fields | 1 << kModuleField) == kAllFields;
      operation.origin = derive(recorded_[end], fields,
                                has_site ? with_same_shapes(recorded_[end], launches, place) : kNone);
      operation.is_carried = operation.origin != kNone;
    }
  }

  void carry_to_servants() {
    for (const Index servant : {kServesLast, kServesNext}) {
      std::vector<Index> served(process_.threads.size(), kNone);
      for (size_t step = 0, count = process_.operations.size(); step < count; ++step) {
        Operation& operation = process_.operations[servant == kServesLast ? step : count - 1 - step];
        if (!is_launch(operation)) continue;
        Index& origin = served[thread_of(operation)];
        if (!serves(operation)) origin = operation.origin;
        if (symbol_of(operation) != servant || operation.origin != kNone) continue;
        operation.origin = origin;
        operation.is_carried = origin != kNone;
      }
    }
  }

  Trace& trace_;
  Process& process_;
  const std::vector<FieldValues>& fields_;
  const std::vector<Index>& symbols_;
  std::vector<BigVector<Index>> launches_;  // the operations of each thread
  StretchIndex index_;
  std::vector<Index> recorded_;  // the origins at the places of the index, with kNone between windows
  std::vector<Fields> agreed_;   // by state
  schema::IntegersMap<kFields, Index> first_at_site_;  // kNone where the shapes vary
  std::unordered_map<Index, int64_t> times_recorded_;
  std::unordered_map<int64_t, Index> by_grids_;  // kNone where the shapes differ
  schema::IntegersMap<3, Index> derived_;
};

}  // namespace

void carry_origins(Trace& trace) {
  if (trace.origins.empty()) return;
  const std::vector<FieldValues> fields = number_fields(trace.origins);
  const std::vector<Index> symbols = symbols_of_names(trace);
  for (Process& process : trace.processes) Carrier(trace, process, fields, symbols).run();
}

}  // namespace gpuinject::analyze
