// Descriptions of processes and threads, and what Nsight Systems said about its own losses.
#include <charconv>
#include <set>

#include "analyze/sources/note_codes.h"
#include "analyze/sources/nsys/export.h"
#include "schema/secrets.h"

namespace gpuinject::analyze::nsys {
namespace {

using schema::kUnknown;

constexpr std::string_view kRankVariables[] = {
    "RANK=", "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="};

int64_t leading_number(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  int64_t number = kUnknown;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// The program that nsys started, which may be a launcher of those that use CUDA.
struct Launch {
  std::string program;
  std::map<int64_t, std::string> arguments;
  std::map<size_t, int64_t> ranks;  // by their place in kRankVariables

  void read(std::string_view name, std::string_view value) {
    constexpr std::string_view kArgument = "PROCESS_0:ARGUMENT_";
    if (name == "PROCESS_0:COMMAND") program = value;
    if (name.starts_with(kArgument)) arguments[leading_number(name.substr(kArgument.size()))] = value;
    if (!name.starts_with("PROCESS_0:ENVIRONMENT_VARIABLE")) return;
    for (size_t place = 0; place < std::size(kRankVariables); ++place) {
      if (!value.starts_with(kRankVariables[place])) continue;
      ranks[place] = leading_number(value.substr(kRankVariables[place].size()));
    }
  }

  std::string command() const {
    std::vector<std::string_view> words = {program};
    for (const auto& entry : arguments) words.push_back(entry.second);
    return schema::masked_command(words);
  }
};

void describe_launch(Export& source) {
  Launch launch;
  source.tables.scan("META_DATA_CAPTURE", {"name", "value"}, [&](Row row) {
    const std::string_view name = row.text();
    launch.read(name, row.text());
  });
  std::string host;
  source.tables.scan("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](Row row) {
    if (folded(row.text()) == "hostname") host = row.text();
  });
  for (auto& [pid, process] : source.processes()) {
    process.record.host = host;
    if (!launch.program.empty()) process.record.command = launch.command();
    // Several processes under one launcher do not share its rank.
    if (!launch.ranks.empty() && source.processes().size() == 1)
      process.record.rank = launch.ranks.begin()->second;
  }
}

void name_processes(Export& source) {
  source.tables.scan("PROCESSES", {"globalPid", "name"}, [&](Row row) {
    const int64_t pid = pid_of(row.integer());
    ImportedProcess* process = pid == kUnknown ? nullptr : source.find_process(pid);
    if (process != nullptr && process->record.command.empty()) process->record.command = source.text(row);
  });
  source.tables.scan("MPI_RANKS", {"globalTid", "rank"}, [&](Row row) {
    if (ImportedProcess* process = source.find_process(pid_of(row.integer()))) {
      process->record.rank = id_or_unknown(row.integer());
    }
  });
}

// A name given through NVTX is already there, and stays.
void name_threads(Export& source) {
  source.tables.scan("ThreadNames", {"globalTid", "nameId|name"}, [&](Row row) {
    const int64_t key = thread_key(row.integer());
    const std::string_view name = source.text(row);
    if (!name.empty()) source.thread_names.emplace(key, name);
  });
  for (const auto& [key, thread] : source.threads()) {
    source.writer.catalog().name_thread(thread, source.thread_names[key]);
  }
}

bool concerns_cuda(std::string_view message) {
  return message.find("CUDA") != std::string_view::npos || message.find("CUPTI") != std::string_view::npos;
}

bool tells_of_loss(std::string_view message) {
  const auto has = [&](std::string_view word) { return message.find(word) != std::string_view::npos; };
  return concerns_cuda(message) && (has("Not all") || has(" lost") || has("dropped"));
}

// With no kernels, any warning may be the reason, even one about a process that left no records.
void import_warnings(Export& source) {
  constexpr int64_t kWarning = 2, kError = 3;
  const bool has_kernels = source.tables.estimate_rows("CUPTI_ACTIVITY_KIND_KERNEL") +
                               source.tables.estimate_rows("CUPTI_ACTIVITY_KIND_GRAPH_TRACE") >
                           0;
  std::set<std::tuple<bool, schema::ProcessId, std::string>> warnings;  // those about CUDA first
  source.tables.scan("DIAGNOSTIC_EVENT", {"globalPid", "severity", "text"}, [&](Row row) {
    const ImportedProcess* process = source.find_process(pid_of(row.integer()));
    const int64_t severity = row.integer();
    const std::string_view message = row.text();
    const bool may_explain =
        !has_kernels && (severity == kWarning || severity == kError || severity == kUnknown);
    if (process == nullptr && may_explain) process = source.find_process(kUnknown);
    if (process != nullptr && (may_explain || tells_of_loss(message)))
      warnings.emplace(!concerns_cuda(message), process->id, message);
  });
  for (const auto& [is_aside, process, message] : warnings) {
    source.writer.add(schema::Note{process, kUnknown,
                                   has_kernels || is_aside ? "source_warning" : kNoKernelsNote,
                                   "Nsight Systems warned: " + message});
  }
}

}  // namespace

void describe_processes(Export& source) {
  describe_launch(source);
  name_processes(source);
  name_threads(source);
  import_warnings(source);
}

}  // namespace gpuinject::analyze::nsys
