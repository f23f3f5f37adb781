#include "analyze/reports/allocation_tables.h"

#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "analyze/analysis/memory/holders.h"
#include "analyze/analysis/memory/levels.h"
#include "analyze/base/units.h"
#include "analyze/model/memory_space.h"
#include "analyze/reports/bins.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kMemoryBins = 12;
constexpr size_t kBlocksShown = 6;

// One process's memory on one GPU, or its pinned or managed memory.
struct Space {
  const Process* process = nullptr;
  int32_t device = 0;  // as from space_of
  PlaceTally places;
  int64_t allocations = 0;
  int64_t frees = 0;
  int64_t allocated = 0;
  int64_t level = 0;
  Time level_since = -kForever;
  int64_t peak = 0;
  Time peak_time = 0;
  bool has_cache = false;
  std::vector<int64_t> bin_peaks;
  std::vector<const Allocation*> never_freed;

  std::string name() const { return space_name(device); }
};

// Replays all of a process's allocations, since those before the window count towards the level in it.
class AllocationSweep {
 public:
  AllocationSweep(const Places& places, const Process& process, const TimeBins& bins)
      : places_(places), process_(process), bins_(bins) {}

  std::map<int32_t, Space> run() {
    for (const Allocation& allocation : process_.allocations) {
      allocation.is_free ? release(allocation) : take(allocation);
    }
    for (const auto& [address, block] : live_) {
      if (process_.selection.contains(block->time) && space_of(*block) != kStaticSpace)
        space(*block).never_freed.push_back(block);
    }
    for (auto& entry : spaces_) close_level(entry.second, kForever);
    return std::move(spaces_);
  }

 private:
  Space& space(const Allocation& allocation) {
    const int32_t device = space_of(allocation);
    const auto found = spaces_.find(device);
    if (found != spaces_.end()) return found->second;
    Space added{&process_, device, PlaceTally(places_)};
    added.bin_peaks.resize(bins_.size());
    return spaces_.emplace(device, std::move(added)).first->second;
  }

  void take(const Allocation& block) {
    Space& owner = space(block);
    close_level(owner, block.time);
    owner.level = add_bytes(owner.level, block.bytes);
    live_.emplace(block.address, &block);
    if (!process_.selection.contains(block.time)) return;
    ++owner.allocations;
    owner.allocated = add_bytes(owner.allocated, block.bytes);
    owner.has_cache |= is_for_cache(places_, block);
    if (block.call != kNone && owner.device != kStaticSpace && !is_for_cache(places_, block))
      owner.places.add_call(process_, block.call, process_.calls[block.call].duration());
  }

  // A free of what was allocated before tracing began lowers nothing.
  void release(const Allocation& free) {
    const auto found = live_.find(free.address);
    Space& owner = space(found != live_.end() ? *found->second : free);
    owner.frees += process_.selection.contains(free.time) ? 1 : 0;
    if (found == live_.end()) return;
    close_level(owner, free.time);
    owner.level -= std::min(found->second->bytes, owner.level);
    live_.erase(found);
  }

  // The level has held until `time`.
  void close_level(Space& owner, Time time) {
    const Time since = std::exchange(owner.level_since, time);
    Interval held{since, std::max(time, since + 1)};
    if (places_.trace().filter.limits_time()) {
      const Interval* first = process_.window.first_ending_after(held.start);
      if (first == process_.window.end() || first->start >= held.end) return;
      held.start = std::max(held.start, first->start);
    }
    if (owner.level > owner.peak) {
      owner.peak = owner.level;
      owner.peak_time = held.start;
    }
    const size_t last = bins_.bin_of(std::min(held.end - 1, std::max(held.start, process_.span.end)));
    for (size_t bin = bins_.bin_of(held.start); bin <= last; ++bin)
      owner.bin_peaks[bin] = std::max(owner.bin_peaks[bin], owner.level);
  }

  const Places& places_;
  const Process& process_;
  const TimeBins& bins_;
  std::map<int32_t, Space> spaces_;
  std::unordered_multimap<int64_t, const Allocation*> live_;
};

Table spaces_table(const Trace& trace, const std::vector<Space>& spaces) {
  Table table{.key = "allocations",
              .sentence = "Memory taken from CUDA. A framework's own cache counts as in use:",
              .columns = space_columns(trace, {{"allocations", "allocations", Unit::kCount},
                                               {"frees", "frees", Unit::kCount},
                                               {"allocated_bytes", "in all", Unit::kBytes},
                                               {"peak_bytes", "peak", Unit::kBytes},
                                               {"peak_time_ns", "peak at", Unit::kInstant, true},
                                               {"never_freed", ""},
                                               {"never_freed_bytes", "never freed", Unit::kBytes}})};
  for (const Space& space : spaces) {
    int64_t kept = 0;
    for (const Allocation* block : space.never_freed) kept = add_bytes(kept, block->bytes);
    table.rows.push_back({space.process->info.pid, space.name(), space.allocations, space.frees,
                          space.allocated, space.peak, space.peak > 0 ? space.peak_time : Value(),
                          space.never_freed.size(), kept});
  }
  return table;
}

// Text draws only the first space; the table with a key holds them all.
void add_levels(Report& report, const Trace& trace, const std::vector<Space>& spaces, const TimeBins& bins) {
  Table& all = report.add(Table{.key = "over_time",
                                .columns = space_columns(trace, {{"start_ns", "from", Unit::kInstant},
                                                                 {"end_ns", ""},
                                                                 {"peak_bytes", "peak", Unit::kBytes}}),
                                .text_rows = 0});
  for (const Space& space : spaces) {
    for (size_t bin = 0; bin < bins.size(); ++bin)
      all.rows.push_back(
          {space.process->info.pid, space.name(), bins[bin].start, bins[bin].end, space.bin_peaks[bin]});
  }
  if (spaces.empty()) return;
  Table& drawn =
      report.add(Table{.key = "",
                       .sentence = fmt::format("The most in use in each {}, where the peak is highest:",
                                               format_duration(bins.width())),
                       .columns = all.columns,
                       .rows = {all.rows.begin(), all.rows.begin() + std::ssize(spaces[0].bin_peaks)},
                       .text_rows = SIZE_MAX,
                       .cut_by_top = false});
  add_bars(drawn, "peak_bytes");
}

Table never_freed_table(const Places& places, const std::vector<Space>& spaces) {
  std::vector<std::pair<const Allocation*, const Space*>> blocks;
  bool ended = true;
  for (const Space& space : spaces) {
    for (const Allocation* block : space.never_freed) blocks.emplace_back(block, &space);
    ended &= space.process->info.complete;
  }
  std::sort(blocks.begin(), blocks.end(), [](const auto& left, const auto& right) {
    return std::tie(right.first->bytes, left.first->time, left.first->address, left.second) <
           std::tie(left.first->bytes, right.first->time, right.first->address, right.second);
  });
  Table table{.key = "never_freed",
              .sentence = ended ? "The largest blocks that were never freed:"
                                : "The largest blocks still held where the trace stops:",
              .columns = space_columns(places.trace(), {{"bytes", "size", Unit::kBytes},
                                                        {"time_ns", "allocated at", Unit::kInstant},
                                                        {"address", ""},
                                                        {"where", "where", Unit::kText, true},
                                                        {"call", "call", Unit::kText, true}}),
              .text_rows = kBlocksShown};
  for (const auto& [block, space] : blocks) {
    const Process& process = *space->process;
    PlaceTally place(places);
    Value call;
    if (block->call != kNone) {
      if (!is_for_cache(places, *block)) place.add_call(process, block->call, 0);
      call = places.trace().name_of(process, process.calls[block->call]).name;
    }
    table.rows.push_back(
        {process.info.pid, space->name(), block->bytes, block->time,
         block->address == kUnknown ? Value() : fmt::format("{:#x}", static_cast<uint64_t>(block->address)),
         first_place(place.places()), call});
  }
  return table;
}

void note_hidden_owners(Report& report, const Library& library) {
  const std::string note = fmt::format("{}'s cache hides which lines hold the GPU's memory. To see them, {}.",
                                       library.name, library.shows_cache);
  report.set("hidden_by_cache", note);
  report.say("");
  report.say(note);
}

std::string why_no_allocations(const Trace& trace) {
  const auto all_from = [&](std::string_view source) {
    return std::all_of(trace.processes.begin(), trace.processes.end(),
                       [&](const Process& process) { return process.info.source == source; });
  };
  if (all_from("nsys"))
    return "This trace holds no allocations: Nsight Systems records them with --cuda-memory-usage=true.";
  if (all_from("nvprof"))
    return "This trace holds no allocations: nvprof records them with --track-memory-allocations on.";
  if (all_from("torch")) {
    return std::string("This trace holds no allocations: torch.profiler does not record CUDA's.") +
           (std::ranges::any_of(trace.processes, has_tensors)
                ? ""
                : " With profile_memory=True it records tensors.");
  }
  return "Nothing was allocated while the trace was recorded.";
}

}  // namespace

std::vector<Column> space_columns(const Trace& trace, std::initializer_list<Column> more) {
  std::vector<Column> columns = {{"pid", trace.processes.size() > 1 ? "pid" : "", Unit::kPlain},
                                 {"memory", "memory"}};
  columns.insert(columns.end(), more);
  return columns;
}

void add_allocation_tables(Report& report, const Places& places, PlaceRows& place_rows) {
  const Trace& trace = places.trace();
  const TimeBins bins(trace.window.hull(), kMemoryBins);
  std::vector<Space> spaces;
  for (const Process& process : trace.processes) {
    for (auto& entry : AllocationSweep(places, process, bins).run())
      spaces.push_back(std::move(entry.second));
  }
  std::stable_sort(spaces.begin(), spaces.end(),
                   [](const Space& left, const Space& right) { return left.peak > right.peak; });
  report.set("has_allocations", !spaces.empty());
  if (spaces.empty()) report.say(why_no_allocations(trace));
  report.add(spaces_table(trace, spaces));
  add_levels(report, trace, spaces, bins);
  Table& never_freed = report.add(never_freed_table(places, spaces));
  if (std::ranges::any_of(spaces, &Space::has_cache)) {
    // The blocks of a cache say nothing of who uses them.
    if (std::ranges::all_of(
            spaces, [](const Space& space) { return space.has_cache || space.device >= kStaticSpace; }))
      never_freed.text_rows = 0;
    if (std::ranges::none_of(trace.processes, has_tensors))
      note_hidden_owners(report, *places.facts().memory_cache());
  }
  for (const Space& space : spaces) place_rows.add("allocate " + space.name(), space.places.places());
}

}  // namespace gpuinject::analyze
