#include "schema/secrets.h"

#include <algorithm>

#include "schema/words.h"

namespace gpuinject::schema {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kAbsent = std::string_view::npos;

// A name is that of a secret if it holds one of these, as PGPASSWORD does,
constexpr std::string_view kSecretParts[] = {"password",   "passwd",     "passphrase",   "secret",
                                             "credential", " api keys ", " token value "};
// or if it ends in one of these,
constexpr std::string_view kSecretEndings[] = {
    "token ",   " key ",           "apikey ",  "accesskey ",  "secretkey ", "privatekey ",
    " key id ", " pass ",          " pwd ",    " pw ",        " pat ",      " jwt ",
    " auth ",   " authorization ", " cookie ", " signature ", " sig ",      " bearer "};
// unless one of these comes just before that, as in --eos-token, --sort-key and --forward-pass.
constexpr std::string_view kHarmlessWords[] = {
    " eos ",  " bos ",   " pad ",   " unk ",    " sep ",   " cls ",  " mask ",    " stop ",     " start ",
    " end ",  " max ",   " per ",   " next ",   " first ", " sort ", " input ",   " output ",   " label ",
    " text ", " image ", " cache ", " metric ", " no ",    " two ",  " forward ", " backward ", " single "};

bool is_secret_name(std::string_view name) {
  const std::string words = spaced_words(name);
  if (std::ranges::any_of(kSecretParts, [&](std::string_view part) { return words.find(part) != kAbsent; }))
    return true;
  if (std::ranges::none_of(kSecretEndings, [&](std::string_view end) { return words.ends_with(end); }))
    return false;
  const std::string_view before = std::string_view(words).substr(0, words.rfind(' ', words.size() - 2) + 1);
  return std::ranges::none_of(kHarmlessWords, [&](std::string_view word) { return before.ends_with(word); });
}

bool is_in_name(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         (character >= '0' && character <= '9') || character == '_' || character == '-' || character == '.';
}

bool is_quote(char character) { return character == '"' || character == '\''; }

size_t name_length(std::string_view text) {
  return std::ranges::find_if_not(text, is_in_name) - text.begin();
}

// Where the value begins in the text that follows a name.
size_t start_of_value(std::string_view name, std::string_view rest) {
  // A key in JSON or a subscript ends like "] or \".
  const size_t after_name = std::min(rest.find_first_not_of("\\\"']"), rest.size());
  const size_t sign = rest.find_first_not_of(kBlanks, after_name);
  if (sign == kAbsent) return kAbsent;
  if (rest[sign] != '=' && rest[sign] != ':')
    return name.starts_with('-') && sign > after_name && !rest.substr(sign).starts_with("--") ? sign
                                                                                              : kAbsent;
  // An option with an empty value does not take the next word.
  const bool is_empty = rest.starts_with("= ");
  const bool is_no_sign = rest.substr(sign).starts_with("://") || rest.substr(sign).starts_with("::") ||
                          rest.substr(sign).starts_with(":#");
  return is_empty || is_no_sign ? kAbsent : rest.find_first_not_of(kBlanks, sign + 1);
}

size_t length_of_bare_value(std::string_view value) {
  const std::string_view word = value.substr(0, value.find_first_of(kBlanks));
  const bool is_scheme = word == "Bearer" || word == "Basic" || word == "Token" || word == "token";
  return is_scheme ? std::min(value.find_first_of(kBlanks, word.size() + 1), value.size()) : word.size();
}

size_t length_within_quotes(std::string_view value, char quote) {
  size_t length = 0;
  while (length < value.size() && value[length] != quote) length += value[length] == '\\' ? 2 : 1;
  return std::min(length, value.size());
}

std::string masked_values(std::string_view text, bool only_quoted) {
  std::string result;
  const auto keep = [&](size_t length) {
    result.append(text.substr(0, length));
    text.remove_prefix(length);
  };
  while (!text.empty()) {
    const std::string_view name = text.substr(0, name_length(text));
    keep(std::max<size_t>(name.size(), 1));
    const size_t start = name.empty() ? kAbsent : start_of_value(name, text);
    if (start == kAbsent || (only_quoted && !is_quote(text[start])) || !is_secret_name(name)) continue;
    const char first = text[start];
    keep(start + (is_quote(first) ? 1 : 0));
    text.remove_prefix(is_quote(first) ? length_within_quotes(text, first) : length_of_bare_value(text));
    result += kMask;
  }
  return result;
}

// These services start their tokens alike, so a token is known wherever it stands.
std::string masked_tokens(std::string_view text) {
  constexpr std::string_view kBeginnings[] = {"hf_",         "sk-",    "ghp_",  "gho_",
                                              "github_pat_", "glpat-", "xoxb-", "AKIA"};
  constexpr size_t kShortestToken = 20;
  std::string result;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<size_t>(name_length(text), 1));
    // A name such as hf_hub_download_with_retry has no capital.
    const bool is_token =
        word.size() >= kShortestToken && word.find('.') == kAbsent &&
        std::ranges::any_of(word, [](char one) { return one >= 'A' && one <= 'Z'; }) &&
        std::ranges::any_of(kBeginnings, [&](std::string_view start) { return word.starts_with(start); });
    result += is_token ? kMask : word;
    text.remove_prefix(word.size());
  }
  return result;
}

}  // namespace

std::string masked_urls(std::string_view text) {
  std::string result;
  for (size_t mark = text.find("://"); mark != kAbsent; mark = text.find("://")) {
    const bool is_web = text.substr(0, mark).ends_with("http") || text.substr(0, mark).ends_with("https");
    result.append(text.substr(0, mark + 3));
    text.remove_prefix(mark + 3);
    // A password may hold a slash or an @ that nobody escaped.
    std::string_view url = text.substr(0, text.find("://"));
    url = url.substr(0, url.find_first_of(kBlanks));
    const size_t at = url.rfind('@');
    if (at == kAbsent) continue;
    const size_t colon = url.find(':');
    const size_t slash = url.find('/');
    const bool has_port =
        colon < slash && slash < at && url.find_first_not_of("0123456789", colon + 1) == slash;
    const bool has_password = colon < std::min(at, slash) && !has_port;
    // On the web, a user with no password is a token.
    if (!has_password && (!is_web || slash < at)) continue;
    result.append(url.substr(0, has_password ? colon + 1 : 0)).append(kMask);
    text.remove_prefix(at);
  }
  return result.append(text);
}

std::string masked_source(std::string_view line) {
  return masked_values(masked_tokens(masked_urls(line)), true);
}

std::string masked_options(std::string_view text) {
  return masked_values(masked_tokens(masked_urls(text)), false);
}

std::string masked_command(std::span<const std::string_view> words) {
  std::string line;
  bool awaits_value = false;
  for (const std::string_view& word : words) {
    if (&word != words.data()) line += ' ';
    const std::string_view name = word.substr(0, name_length(word));
    const bool is_value = awaits_value && !word.starts_with("--");
    if (is_value) {
      line += kMask;
    } else if (word.substr(name.size()).starts_with('=') && is_secret_name(name)) {
      line.append(name).append("=").append(kMask);
    } else {
      line += masked_options(word);
    }
    awaits_value = !is_value && name == word && word.starts_with('-') && is_secret_name(name);
  }
  return line;
}

}  // namespace gpuinject::schema
