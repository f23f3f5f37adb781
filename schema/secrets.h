// Replaces what looks like a secret with ***. Masking a text twice changes nothing more.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace gpuinject::schema {

// The passwords in URLs.
std::string masked_urls(std::string_view text);

// Those, the tokens of well-known services, and quoted values of names like "token" or "password". Other
// values in source code are expressions.
std::string masked_source(std::string_view line);

// Those, and unquoted values too, as in "--api-key VALUE" and "db.password=VALUE".
std::string masked_options(std::string_view text);

// The words with spaces between them. Only the words tell where a value with spaces in it ends.
std::string masked_command(std::span<const std::string_view> words);

}  // namespace gpuinject::schema
