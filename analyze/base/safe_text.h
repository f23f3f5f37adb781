// Names in a trace are untrusted bytes. These make them safe to show, and measure and cut the result.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/utf8.h"

namespace gpuinject::analyze {

using schema::valid_utf8;

// With control characters and invalid bytes written out, like \x1b. With `ascii`, the rest of Unicode is too,
// except that our own symbols get plain spellings.
std::string terminal_text(std::string_view text, bool ascii);

// With a backslash before each of the characters in `special`.
std::string backslashed(std::string_view text, std::string_view special);

// Whether a spreadsheet would run a cell with this text, even inside quotes.
bool looks_like_formula(std::string_view text);

// A path as a word of a shell command.
std::string shell_word(const std::string& text);

std::string joined(const std::vector<std::string>& words, std::string_view separator = " ");

// FNV-1a, which unlike std::hash is the same on every machine.
uint32_t stable_hash(std::string_view text);

// These take what terminal_text returns.
size_t display_width(std::string_view text);
std::string cut_in_middle(std::string_view text, size_t width, bool ascii);
// The length in bytes of the longest beginning that fits `width`.
size_t fitting_prefix(std::string_view text, size_t width);
// Empty text has no parts.
std::vector<std::string_view> parts_of(std::string_view text, char separator);

}  // namespace gpuinject::analyze
