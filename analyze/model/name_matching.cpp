#include "analyze/model/name_matching.h"

#include <fmt/core.h>

#include "analyze/base/pattern.h"
#include "analyze/base/suggest.h"
#include "schema/range_name.h"
#include "schema/utf8.h"

namespace gpuinject::analyze {
namespace {

// Only * is special, since names often hold brackets.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  const size_t first = pattern.find('*');
  if (first == std::string_view::npos || !name.starts_with(pattern.substr(0, first))) return false;
  name.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  for (size_t star = pattern.find('*'); star != std::string_view::npos; star = pattern.find('*')) {
    const size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

}  // namespace

std::vector<bool> operations_matching(const Trace& trace, std::string_view option,
                                      const std::string& pattern) {
  std::vector<const std::string*> names;
  for (const OperationName& name : trace.operation_names)
    names.insert(names.end(), {&name.name, &name.short_name});
  const std::vector<bool> either = texts_matching(names, option, pattern);
  std::vector<bool> matching;
  for (size_t index = 0; index < either.size(); index += 2)
    matching.push_back(either[index] || either[index + 1]);
  return matching;
}

std::vector<bool> ranges_named(const Trace& trace, std::string_view typed) {
  const std::string wanted = schema::valid_utf8(typed);
  for (const bool as_pattern : {false, true}) {
    const auto fits = [&](const std::string& name) {
      return as_pattern ? fits_pattern(schema::valid_utf8(name), wanted) : schema::valid_utf8(name) == wanted;
    };
    std::vector<bool> names;
    for (const RangeName& range : trace.range_names) {
      names.push_back(range.kind != schema::RangeKind::kMark &&
                      (fits(range.name) || fits(range.domain + ":" + range.name)));
    }
    if (std::find(names.begin(), names.end(), true) != names.end()) return names;
  }
  return {};
}

UserError no_such_range(const Trace& trace, std::string_view wanted) {
  std::vector<std::string> all;
  for (const RangeName& range : trace.range_names) {
    if (range.kind != schema::RangeKind::kMark) all.push_back(range.name);
  }
  if (all.empty()) {
    return UserError{
        fmt::format("{} has no ranges. If the program makes its first one before CUDA starts, trace it with "
                    "'gpuanalyze run' or LD_PRELOAD",
                    trace.path)};
  }
  return UserError{fmt::format("{} has no range named '{}'.{} It has: {}", trace.path, wanted,
                               did_you_mean(schema::split_range_name(wanted).base, all),
                               some_of({all.begin(), all.end()}))};
}

std::string some_of(const std::set<std::string>& choices) {
  constexpr size_t kChoicesListed = 8;
  std::string list;
  size_t listed = 0;
  for (const std::string& choice : choices) {
    if (listed++ == kChoicesListed) return list + ", …";
    list += (list.empty() ? "" : ", ") + choice;
  }
  return list.empty() ? "none" : list;
}

std::string without_counter(const std::string& name) {
  const size_t end = name.find_last_not_of("0123456789#_-:=/[]() ");
  const bool has_counter = name.find_first_of("0123456789", end + 1) != std::string::npos;
  return has_counter && end != std::string::npos ? name.substr(0, end + 1) : name;
}

}  // namespace gpuinject::analyze
