#include "analyze/analysis/operators/operators.h"

#include <map>

#include "analyze/analysis/knowledge/gpu_speeds.h"
#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

constexpr std::array kCounts = {
    &OperatorSums::calls,      &OperatorSums::operations, &OperatorSums::gpu,
    &OperatorSums::in_graphs,  &OperatorSums::backward,   &OperatorSums::carried,
    &OperatorSums::with_flops, &OperatorSums::with_bytes, &OperatorSums::with_limit};
constexpr std::array kAmounts = {&OperatorSums::flops, &OperatorSums::bytes, &OperatorSums::computing,
                                 &OperatorSums::moving};
// The times of places are rounded.
constexpr double kShareThatIsAll = 0.9999;
// A rate that holds for less of a row's time says little about the row.
constexpr double kShareWithKnownRate = 0.8;

std::optional<double> for_each_nanosecond(double amount, Time part, Time whole) {
  if (share_of(part, whole) < kShareWithKnownRate) return std::nullopt;
  return amount / static_cast<double>(part);
}

void sort_longest_first(std::vector<OperatorRow>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const OperatorRow& row) { return row.sums.gpu; });
}

using Text = std::string OperatorRow::*;
constexpr std::array<Text, 8> kTexts = {
    &OperatorRow::operator_name, &OperatorRow::kernel, &OperatorRow::shapes, &OperatorRow::shapes_in_short,
    &OperatorRow::module,        &OperatorRow::where,  &OperatorRow::inside, &OperatorRow::source_line};

OperatorRow merged(const std::vector<const OperatorRow*>& members) {
  OperatorRow group{.stack = members[0]->stack};
  for (const OperatorRow* member : members) group.sums += member->sums;
  for (const Text text : kTexts) {
    std::map<std::string_view, Time> times;
    for (const OperatorRow* member : members) times[member->*text] += member->sums.gpu;
    const auto& [value, time] =
        *std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    if (3 * time >= 2 * group.sums.gpu) group.*text = value;
  }
  return group;
}

struct OriginWork {
  OriginWork(const Origin& origin, const Places& places) : tally(origin), samples(places) {}

  OriginTally tally;
  PlaceTally samples;  // where the origin has no stack
};

// Samples tell how the time of work with no stack of its own is shared among lines.
void add_rows(const Places& places, const Origin& origin, OperatorRow row, std::vector<Place> sampled,
              std::vector<OperatorRow>& rows) {
  row.operator_name = operator_kind(origin);
  row.module = origin.folded_module;
  row.shapes = origin.shapes_vary ? "varies" : origin.shapes;
  row.shapes_in_short = describe_shapes(origin);
  if (places.is_placed(origin)) sampled.emplace_back(places.place_of(origin.stack)).time = row.sums.gpu;
  const OperatorSums whole = row.sums;
  double parts = 0;
  for (const Place& place : sampled) {
    OperatorRow& part = rows.emplace_back(row);
    part.where = place.label;
    part.inside = place.inside;
    part.source_line = place.source_line;
    part.stack = place.stack;
    parts += share_of(place.time, whole.gpu);
    // Work that no sample or range places keeps a row of its own.
    part.sums = parts > kShareThatIsAll ? row.sums : whole.times(share_of(place.time, whole.gpu));
    row.sums += part.sums.times(-1);
    if (parts > kShareThatIsAll) return;
  }
  rows.push_back(std::move(row));
}

}  // namespace

OperatorSums& OperatorSums::operator+=(const OperatorSums& other) {
  for (const auto count : kCounts) this->*count += other.*count;
  for (const auto amount : kAmounts) this->*amount += other.*amount;
  return *this;
}

OperatorSums OperatorSums::times(double factor) const {
  OperatorSums product = *this;
  for (const auto count : kCounts) product.*count = std::llround(static_cast<double>(this->*count) * factor);
  for (const auto amount : kAmounts) product.*amount *= factor;
  return product;
}

std::optional<double> OperatorSums::flops_per_second() const {
  return for_each_nanosecond(flops * kSecond, with_flops, gpu);
}
std::optional<double> OperatorSums::bytes_per_second() const {
  return for_each_nanosecond(bytes * kSecond, with_bytes, gpu);
}
std::optional<double> OperatorSums::share_of_peak() const {
  return for_each_nanosecond(computing + moving, with_limit, gpu);
}

OriginTally::OriginTally(const Origin& origin) : origin_(origin), is_product_(factors_of(origin)) {}

// A call is a run of operations with one origin. It ends where its main kernel comes again, and a product has
// only one.
void OriginTally::add(const KernelFacts& facts, const Operation& operation, const Operation* before) {
  const bool only_serves =
      operation.kind == OperationKind::kMemset || facts.has(kEndsProduct) || facts.has(kForConvolution);
  const bool repeats =
      !only_serves && main_kernel_ != kNone && (is_product_ || operation.name == main_kernel_);
  if (before == nullptr || before->origin != operation.origin || origin_.operator_name.empty() || repeats) {
    ++sums_.calls;
    main_kernel_ = kNone;
  }
  if (!only_serves && main_kernel_ == kNone) main_kernel_ = operation.name;
  ++sums_.operations;
  sums_.gpu += operation.duration();
  sums_.in_graphs += operation.in_graph ? operation.duration() : 0;
  sums_.carried += operation.is_carried ? operation.duration() : 0;
  const Role role = operation.direction == CopyDirection::kDtoD ? Role::kLayoutChange : facts.role;
  by_role_[static_cast<size_t>(role)] += operation.duration();
}

OperatorSums OriginTally::sums(const schema::Device& gpu) const {
  OperatorSums sums = sums_;
  const OperatorWork work =
      work_of(origin_, static_cast<Role>(std::ranges::max_element(by_role_) - by_role_.begin()));
  sums.backward = origin_.backward.empty() ? 0 : sums.gpu;
  sums.flops = work.flops * static_cast<double>(sums.calls);
  sums.bytes = work.bytes * static_cast<double>(sums.calls);
  sums.with_flops = work.flops > 0 ? sums.gpu : 0;
  sums.with_bytes = work.bytes > 0 ? sums.gpu : 0;
  const double peak = peak_flops(gpu, work.type);
  if (work.bytes <= 0 || (work.flops > 0 ? peak <= 0 : gpu.memory_bytes_per_second <= 0)) return sums;
  const double computing = work.flops > 0 ? sums.flops / peak * kSecond : 0;
  const double moving = share_of(kSecond, std::max<int64_t>(gpu.memory_bytes_per_second, 0)) * sums.bytes;
  (computing > moving ? sums.computing : sums.moving) = std::max(computing, moving);
  sums.with_limit = sums.gpu;
  return sums;
}

std::vector<OperatorRow> main_origins(const Places& places) {
  const Trace& trace = places.trace();
  std::vector<OperatorRow> result(trace.operation_names.size());
  if (trace.origins.empty()) return result;
  std::vector<std::unordered_map<Index, Time>> times(result.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      if (operation.selected) times[operation.name][operation.origin] += operation.duration();
    }
  }
  for (Index name = 0; name < result.size(); ++name) {
    std::vector<OperatorRow> rows;
    for (const auto& [origin, time] : times[name])
      add_rows(places, trace.origin(origin), {.sums = {.gpu = time}}, {}, rows);
    std::vector<const OperatorRow*> members(rows.size());
    std::ranges::transform(rows, members.begin(), [](const OperatorRow& row) { return &row; });
    if (!rows.empty()) result[name] = merged(members);
  }
  return result;
}

std::vector<OperatorRow> operator_rows(const Places& places, Interval issued) {
  const Trace& trace = places.trace();
  std::map<std::array<Index, 3>, OriginWork>
      all;  // by origin, by name where that has no operator, and by GPU
  for (const Process& process : trace.processes) {
    std::vector<const Operation*> last_of_thread(process.threads.size() + 1);
    for (const Operation& operation : process.operations) {
      const Index thread = operation.call == kNone ? 0 : 1 + process.thread_of(process.calls[operation.call]);
      const Operation* before = std::exchange(last_of_thread[thread], &operation);
      if (!operation.selected || !issued.contains(operation.issued) || !operation.uses_gpu()) continue;
      const Origin& origin = trace.origin(operation.origin);
      const Index name = origin.operator_name.empty() ? operation.name : kNone;
      OriginWork& work =
          all.try_emplace({operation.origin, name, process.streams[operation.stream].gpu}, origin, places)
              .first->second;
      work.tally.add(places.facts().of(operation), operation, before);
      if (!places.is_placed(origin) && operation.call != kNone)
        work.samples.add_call(process, operation.call, operation.duration());
    }
  }
  std::vector<OperatorRow> rows;
  for (const auto& [key, work] : all) {
    add_rows(places, trace.origin(key[0]),
             {.kernel = key[1] == kNone ? "" : trace.operation_names[key[1]].short_name,
              .sums = work.tally.sums(trace.gpus[key[2]].properties)},
             work.samples.places(), rows);
  }
  sort_longest_first(rows);
  return rows;
}

std::vector<OperatorRow> grouped(const std::vector<OperatorRow>& rows, OperatorsBy by) {
  // The first and the number of the texts that tell rows apart.
  constexpr std::pair<size_t, size_t> kKeys[] = {{0, 2}, {4, 1}, {5, 2}, {0, 3}, {0, 7}};
  const auto [first, count] = kKeys[static_cast<size_t>(by)];
  std::map<std::vector<std::string_view>, std::vector<const OperatorRow*>> groups;
  for (const OperatorRow& row : rows) {
    std::vector<std::string_view> key;
    for (const Text text : std::span(kTexts).subspan(first, count)) key.emplace_back(row.*text);
    groups[key].push_back(&row);
  }
  std::vector<OperatorRow> result;
  result.reserve(groups.size());
  for (const auto& [key, members] : groups) result.push_back(merged(members));
  sort_longest_first(result);
  return result;
}

}  // namespace gpuinject::analyze
