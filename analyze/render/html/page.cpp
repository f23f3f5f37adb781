// page/index.html links its style sheets and scripts as any page would. Here each link gives way to its
// content.
#include "analyze/render/exports.h"

#include <fmt/core.h>

#include <random>

#include "analyze/base/resources.h"
#include "analyze/render/html/page_data.h"

namespace gpuinject::analyze {
namespace {

// The page's policy runs only elements that carry this, which nothing in a trace can know.
std::string random_nonce() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string_view linked_file(std::string_view line, std::string_view opening) {
  line.remove_prefix(opening.size());
  return resource("render/html/page/" + std::string(line.substr(0, line.find('"'))));
}

std::string expand(std::string_view line, const std::string& nonce, const Json& data) {
  constexpr std::string_view kStyle = R"(<link rel="stylesheet" href=")";
  constexpr std::string_view kScript = R"(<script src=")";
  if (line.starts_with(kStyle))
    return fmt::format("<style nonce=\"{}\">\n{}</style>", nonce, linked_file(line, kStyle));
  if (line.starts_with(kScript))
    return fmt::format("<script nonce=\"{}\">\n{}</script>", nonce, linked_file(line, kScript));
  std::string text(line);
  for (const auto& [mark, value] : {std::pair("{{nonce}}", &nonce), std::pair("{{data}}", &data.text)}) {
    const size_t at = text.find(mark);
    if (at != std::string::npos) text.replace(at, std::string_view(mark).size(), *value);
  }
  return text;
}

}  // namespace

std::string render_page(const Trace& trace) {
  const Json data = html::page_data(trace);
  const std::string nonce = random_nonce();
  std::string page;
  for (std::string_view rest = resource("render/html/page/index.html"); !rest.empty();) {
    const size_t end = std::min(rest.find('\n'), rest.size() - 1);
    page += expand(rest.substr(0, end), nonce, data) + '\n';
    rest.remove_prefix(end + 1);
  }
  return page;
}

}  // namespace gpuinject::analyze
