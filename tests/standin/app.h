#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace standin {

// The key=value pairs of one command.
struct Arguments {
  std::map<std::string, std::string> values;

  bool has(const std::string& key) const { return values.contains(key); }
  std::string text(const std::string& key, const std::string& otherwise = "") const;
  int64_t number(const std::string& key, int64_t otherwise = 0) const;
};

using Commands = std::map<std::string, void (*)(const Arguments&)>;

Commands cuda_commands();
Commands wait_commands();
Commands nvtx_commands();
Commands machine_commands();
Commands origin_commands();
void build_record(const Arguments& arguments);
void replay(const Arguments& arguments);

[[noreturn]] void fail(const std::string& message);

}  // namespace standin
