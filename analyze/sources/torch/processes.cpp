#include "analyze/sources/torch/processes.h"

#include <fmt/core.h>

#include <charconv>

#include "analyze/base/bad_file.h"

namespace gpuinject::analyze::torch {
namespace {

constexpr size_t kMostProcesses = 65'536;

int64_t first_number(std::string_view label) {
  label.remove_prefix(std::min(label.find_first_of("0123456789"), label.size()));
  int64_t number = schema::kUnknown;
  std::from_chars(label.data(), label.data() + label.size(), number);
  return number;
}

}  // namespace

FileProcess& FileProcesses::add() {
  if (all_.size() == kMostProcesses)
    throw BadFile(
        fmt::format("joins over {} processes. Give the folder of their own files.", kMostProcesses));
  FileProcess& process = all_.emplace_back();
  process.record.source = "torch";
  process.id = catalog_.add_process(process.record);
  return process;
}

FileProcess& FileProcesses::labelled(const std::string& label) {
  FileProcess*& process = by_label_[label];
  if (process != nullptr) return *process;
  process = by_label_.size() == 1 && by_pid_.empty() ? &all_.front() : &add();
  process->rank_label = label;
  return *process;
}

// In a container, the operators of a process can have another pid than its calls, which follow them.
FileProcess& FileProcesses::with_pid(int64_t pid) {
  FileProcess*& process = by_pid_[pid];
  if (process == nullptr) process = all_.back().has_calls ? &add() : &all_.back();
  return *process;
}

FileProcess& FileProcesses::of(const Event& event) {
  const bool is_call = event.category == Category::kCall;
  const bool on_host = is_call || event.category == Category::kOperator ||
                       (event.category == Category::kAnnotation && !all_.back().devices.contains(event.pid));
  FileProcess* process = &all_.back();
  if (!event.rank_label.empty()) {
    process = &labelled(event.rank_label);
  } else if (event.pid > 0 && (on_host || ((event.category == Category::kPythonFunction ||
                                            event.category == Category::kTensor) &&
                                           by_pid_.contains(event.pid)))) {
    process = &with_pid(event.pid);
    are_mixed_ |=
        is_call && (process != &all_.back() || (process->has_calls && process->record.pid != event.pid));
  }
  const bool names_process = on_host || event.category == Category::kPythonFunction;
  if (names_process && event.pid > 0 && (process->record.pid == 0 || (is_call && !process->has_calls)))
    process->record.pid = event.pid;
  process->has_calls |= is_call;
  return *process;
}

// A label such as [TP00-PP01] has no single number, so those ranks are numbered in the file's order.
void FileProcesses::assign_ranks(int64_t file_rank) {
  if (by_label_.empty()) {
    if (all_.size() == 1) all_[0].record.rank = file_rank;
    return;
  }
  std::set<int64_t> numbers;
  for (const FileProcess& process : all_) numbers.insert(first_number(process.rank_label));
  int64_t position = 0;
  for (FileProcess& process : all_)
    process.record.rank = numbers.size() == all_.size() ? first_number(process.rank_label) : position++;
}

}  // namespace gpuinject::analyze::torch
