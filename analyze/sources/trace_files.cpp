#include "analyze/sources/trace_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "analyze/base/bad_file.h"
#include "analyze/base/error.h"
#include "analyze/base/parallel.h"
#include "analyze/sources/content.h"
#include "analyze/sources/importers.h"
#include "analyze/sources/load_file.h"
#include "analyze/sources/profiling_windows.h"
#include "schema/liveness.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;

using Paths = std::vector<fs::path>;
using Traces = std::vector<LoadedTrace>;

// In the order of their names. An empty `folder` is the current one.
Paths files_in(const fs::path& folder, std::error_code& error) {
  Paths files;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    const std::string name = entry->path().filename();
    // Hidden files are the tracer's unfinished ones, and those that editors and copying tools leave.
    if (!name.starts_with('.') && entry->is_regular_file(ignored)) files.push_back(folder / name);
  }
  std::sort(files.begin(), files.end());
  return files;
}

struct Sniffed {
  ContentKind kind = ContentKind::kOther;
  bool gzipped = false;
};

Sniffed sniff(const fs::path& path) {
  try {
    const Content content = open_content(path);
    return {content.kind, content.gzipped};
  } catch (const BadFile&) {
    return {};  // Loading it says why, if its name is that of a trace.
  }
}

Traces load_all(const Paths& paths) {
  int64_t bytes = 0;
  for (const fs::path& path : paths) {
    std::error_code error;
    const auto size = fs::file_size(path, error);
    if (!error) bytes += static_cast<int64_t>(size);
  }
  Progress progress("Reading", std::max<int64_t>(bytes, 1));
  Traces traces(paths.size());
  parallel_for(paths.size(), [&](size_t index) { traces[index] = load_file(paths[index], progress); });
  return traces;
}

bool is_joined(const LoadedTrace& trace) { return trace.identity.merged || trace.identity.joins_ranks(); }

// The files that were joined say more than the result, unless some of them are missing.
void put_best_first(Traces& traces) {
  std::set<std::string> in_own_file;
  for (const LoadedTrace& trace : traces) {
    for (const ProcessIdentity& process : trace.identity.processes) {
      if (!is_joined(trace)) in_own_file.insert(process.in_joined_file);
    }
  }
  std::ranges::stable_sort(traces, {}, [&](const LoadedTrace& trace) {
    const std::vector<ProcessIdentity>& processes = trace.identity.processes;
    const auto has_own_file = [&](const ProcessIdentity& one) {
      return in_own_file.contains(one.in_joined_file);
    };
    const bool comes_last = trace.identity.merged ||
                            (trace.identity.joins_ranks() && std::ranges::all_of(processes, has_own_file));
    return std::pair(comes_last, -std::ssize(processes));
  });
}

// A process must count once, although a copy, an export or a merged file may lie beside its own file.
void drop_repeats(Traces& traces, TraceFiles& result) {
  put_best_first(traces);
  std::map<std::string, std::string> in_any_file, in_joined_file;  // paths
  const auto earlier_path = [&](const LoadedTrace& trace,
                                const ProcessIdentity& process) -> const std::string* {
    const auto copied = result.path_of_process.find(process.recording);
    if (copied != result.path_of_process.end()) return &copied->second;
    const auto& earlier = is_joined(trace) ? in_any_file : in_joined_file;
    const auto joined = earlier.find(process.in_joined_file);
    return joined != earlier.end() ? &joined->second : nullptr;
  };
  std::erase_if(traces, [&](const LoadedTrace& trace) {
    const std::string& path = trace.file->path();
    for (const ProcessIdentity& process : trace.identity.processes) {
      const std::string* first = earlier_path(trace, process);
      if (first == nullptr) continue;
      result.notices.push_back(fmt::format("{} repeats {}, and is left out.", path, *first));
      return true;
    }
    for (const ProcessIdentity& process : trace.identity.processes) {
      result.path_of_process[process.recording] = in_any_file[process.in_joined_file] = path;
      if (is_joined(trace)) in_joined_file[process.in_joined_file] = path;
    }
    return false;
  });
}

// Ranks are separate processes, so two files with one rank are two jobs.
std::optional<std::string> notice_of_repeated_rank(const Traces& traces) {
  std::set<int64_t> ranks;
  for (const LoadedTrace& trace : traces) {
    const TraceIdentity& identity = trace.identity;
    if (!identity.run_id.empty() || identity.rank == schema::kUnknown || ranks.insert(identity.rank).second)
      continue;
    return fmt::format(
        "Several files are rank {}, and all are read as one job. Name a file to read it alone.",
        identity.rank);
  }
  return std::nullopt;
}

TraceFiles collect(Traces traces) {
  TraceFiles result;
  std::erase_if(traces, [&](const LoadedTrace& trace) {
    if (!trace.file) result.unreadable.push_back(trace.problem);
    return !trace.file;
  });
  drop_repeats(traces, result);
  join_profiling_windows(traces, result.notices);
  if (const auto notice = notice_of_repeated_rank(traces)) result.notices.push_back(*notice);
  std::stable_sort(traces.begin(), traces.end(), [](const LoadedTrace& left, const LoadedTrace& right) {
    return std::tie(left.identity.rank, left.identity.origin_unix_ns) <
           std::tie(right.identity.rank, right.identity.origin_unix_ns);
  });
  for (LoadedTrace& trace : traces) result.files.push_back(std::move(trace.file));
  return result;
}

std::string first_word(const fs::path& path) {
  const std::string name = path.filename();
  return name.substr(0, name.find('.'));
}

// Whether `other` is named like trace.HOST.PID.db beside trace.db. A number in place of the host marks the
// files of an earlier run.
bool is_named_after(const fs::path& first, const fs::path& other) {
  const std::string prefix = first.stem().string() + ".";
  const std::string stem = other.stem();
  if (other.extension() != first.extension() || !stem.starts_with(prefix)) return false;
  const std::string middle = stem.substr(prefix.size());
  const size_t dot = middle.find('.');
  return dot != std::string::npos && middle.find_first_not_of("0123456789") < dot;
}

// All programs in a Slurm step or a preloaded shell share an id, so the output that they asked for counts
// too.
bool is_same_run(const TraceIdentity& left, const TraceIdentity& right) {
  return left.run_id == right.run_id &&
         (!left.output_pattern || !right.output_pattern || left.output_pattern == right.output_pattern);
}

// The tracer stores its process first, so the start of a packed file tells that it need not be unpacked.
bool begins_with_id(const fs::path& gzipped, const std::string& run_id) {
  constexpr size_t kBytesSearched = size_t{1} << 20;
  try {
    return open_content(gzipped).bytes->peek(kBytesSearched).find(run_id) != std::string_view::npos;
  } catch (const BadFile&) {
    return false;
  }
}

// GPUINJECT_OUTPUT can give a run's files any names, so their contents decide.
bool may_have_id(const fs::path& path, const fs::path& other, const std::string& run_id) {
  const bool named_alike = first_word(other) == first_word(path);
  if (other.filename() == path.filename() || (other.extension() != path.extension() && !named_alike))
    return false;
  const Sniffed sniffed = sniff(other);
  if (sniffed.kind != ContentKind::kOwnTrace)
    return !is_importable(sniffed.kind) && is_named_after(path, other);
  if (sniffed.gzipped) return path.extension() == ".gz" && (named_alike || begins_with_id(other, run_id));
  return schema::run_id_of(other).value_or(run_id) == run_id;
}

Traces other_files_with_id(const fs::path& path, const std::string& run_id) {
  std::error_code unlisted;  // A folder that cannot be listed still gives the named file.
  Paths candidates = files_in(path.parent_path(), unlisted);
  parallel_for(candidates.size(), [&](size_t index) {
    if (!may_have_id(path, candidates[index], run_id)) candidates[index].clear();
  });
  std::erase(candidates, fs::path());
  Traces loaded = load_all(candidates);
  Traces others;
  for (size_t index = 0; index < loaded.size(); ++index) {
    const bool belongs =
        loaded[index].file
            ? loaded[index].identity.run_id == run_id && !loaded[index].identity.merged
            : is_named_after(path, candidates[index]) || schema::run_id_of(candidates[index]) == run_id;
    if (belongs) {
      others.push_back(std::move(loaded[index]));
    }
  }
  return others;
}

// Keeps the files of one run. Returns a notice if that loses a rank, as when a shell has put it in the name.
std::optional<std::string> keep_run(Traces& traces, const TraceIdentity& run) {
  const auto others = std::stable_partition(traces.begin(), traces.end(), [&](const LoadedTrace& trace) {
    return !trace.file || is_same_run(trace.identity, run);
  });
  std::set<int64_t> ranks = {schema::kUnknown};
  std::for_each(traces.begin(), others, [&](const LoadedTrace& trace) { ranks.insert(trace.identity.rank); });
  const auto lost = std::find_if(others, traces.end(), [&](const LoadedTrace& trace) {
    return trace.identity.run_id == run.run_id && !ranks.contains(trace.identity.rank);
  });
  std::optional<std::string> notice;
  if (lost != traces.end()) {
    notice = fmt::format(
        "{} is rank {} of the same job, and is left out because it was given another output. To join ranks, "
        "give all the same one, such as 'trace.%q{{RANK}}.db'.",
        lost->file->path(), lost->identity.rank);
  }
  traces.erase(others, traces.end());
  return notice;
}

// The named file comes first.
Traces load_run(const fs::path& path, std::vector<std::string>& notices) {
  Traces traces = load_all({path});
  const TraceIdentity run = traces[0].identity;
  if (run.run_id.empty() || run.merged || !fs::is_regular_file(path)) return traces;
  for (LoadedTrace& other : other_files_with_id(path, run.run_id)) {
    traces.push_back(std::move(other));
  }
  if (const auto notice = keep_run(traces, run)) notices.push_back(*notice);
  return traces;
}

// Keeps the files of the run that began last, and returns a notice if there were others.
std::optional<std::string> keep_newest_run(Traces& traces, const fs::path& folder) {
  std::vector<const LoadedTrace*> runs;  // the last file of each, the newest first
  std::vector<const LoadedTrace*> by_age;
  for (const LoadedTrace& trace : traces) {
    if (!trace.identity.run_id.empty()) by_age.push_back(&trace);
  }
  std::stable_sort(by_age.begin(), by_age.end(), [](const LoadedTrace* left, const LoadedTrace* right) {
    return left->identity.origin_unix_ns > right->identity.origin_unix_ns;
  });
  for (const LoadedTrace* trace : by_age) {
    const auto run = std::find_if(runs.begin(), runs.end(), [&](const LoadedTrace* known) {
      return is_same_run(known->identity, trace->identity);
    });
    if (run == runs.end()) {
      runs.push_back(trace);
    } else if (!(*run)->identity.output_pattern) {
      *run = trace;
    }
  }
  const std::string notice =
      fmt::format("{} holds {} runs. This is the newest, that of {}; name a file to read another.",
                  folder.string(), runs.size(), runs[0]->file->path());
  const TraceIdentity newest = runs[0]->identity;
  const std::optional<std::string> lost_rank = keep_run(traces, newest);
  return lost_rank || runs.size() == 1 ? lost_rank : notice;
}

bool has_export(const fs::path& report) {
  const std::string exported = fs::path(report).replace_extension(".sqlite");
  return exported != report && (fs::exists(exported) || fs::exists(exported + ".gz"));
}

TraceFiles open_folder(const fs::path& folder) {
  std::error_code error;
  Paths own, foreign;
  for (const fs::path& path : files_in(folder, error)) {
    const ContentKind kind = sniff(path).kind;
    const bool importable = is_importable(kind);
    if (kind == ContentKind::kNsysReport && has_export(path)) continue;
    if (importable) foreign.push_back(path);
    if (kind == ContentKind::kOwnTrace || (!importable && is_named_like_trace(path))) own.push_back(path);
  }
  if (error) throw UserError(fmt::format("cannot list the folder {}: {}.", folder.string(), error.message()));

  Traces traces = load_all(own);
  std::optional<std::string> notice;
  if (std::any_of(traces.begin(), traces.end(),
                  [](const auto& one) { return !one.identity.run_id.empty(); })) {
    notice = keep_newest_run(traces, folder);
    if (!notice && std::any_of(foreign.begin(), foreign.end(), is_named_like_trace)) {
      notice = fmt::format("Only the gpuinject run in {} is read. Name another tool's file to read that.",
                           folder.string());
    }
  } else {
    Traces imports = load_all(foreign);
    for (size_t index = 0; index < imports.size(); ++index) {
      if (imports[index].file || is_named_like_trace(foreign[index]))
        traces.push_back(std::move(imports[index]));
    }
  }

  TraceFiles result = collect(std::move(traces));
  result.path = folder;
  if (notice) result.notices.push_back(*notice);
  if (!result.files.empty()) return result;
  std::string message = fmt::format("the folder {} holds no readable trace.", folder.string());
  if (result.unreadable.empty()) message += " Name a trace, or the folder that it is in.";
  for (const std::string& problem : result.unreadable) message += "\n" + problem;
  throw UserError(message);
}

}  // namespace

TraceFiles open_trace_files(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? open_folder(path) : open_runs_of({path});
}

TraceFiles open_runs_of(const std::vector<std::string>& paths) {
  Traces traces;
  std::vector<std::string> notices;
  std::set<std::string> seen;  // a file's path, or its problem
  for (const std::string& path : paths) {
    if (seen.contains(path)) continue;
    for (LoadedTrace& trace : load_run(path, notices)) {
      if (seen.insert(trace.file ? trace.file->path() : trace.problem).second)
        traces.push_back(std::move(trace));
    }
  }
  TraceFiles result = collect(std::move(traces));
  if (result.files.empty()) throw UserError(result.unreadable.at(0));
  result.path = paths[0];
  // What one path leaves out, another may have brought in.
  if (paths.size() == 1) result.notices.insert(result.notices.end(), notices.begin(), notices.end());
  return result;
}

bool is_named_like_trace(const fs::path& path) {
  const fs::path name = path.extension() == ".gz" ? path.stem() : path.filename();
  const fs::path extension = name.extension();
  if (extension == ".nsys-rep" || extension == ".qdrep") return !has_export(path);
  return extension == ".db" || extension == ".sqlite" || extension == ".json" || extension == ".nvvp" ||
         extension == ".nvprof";
}

bool is_from_another_tool(const std::string& path) { return is_importable(sniff(path).kind); }

}  // namespace gpuinject::analyze
