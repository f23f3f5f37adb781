#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gpuinject {

// A source file compiled into the program by cmake/Embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

inline std::string_view embedded_text(std::span<const EmbeddedFile> files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return file.text;
  }
  throw std::logic_error("no embedded file is named " + std::string(name));
}

}  // namespace gpuinject
