// Debian ships no static {fmt}, and its header-only mode adds seconds to every file. This file emits the
// out-of-line part of fmt::format once, so that all others need only <fmt/core.h>.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] constexpr auto kEmitFormat =
    static_cast<std::string (*)(fmt::string_view, fmt::format_args)>(&fmt::vformat);
#ifndef NDEBUG
[[gnu::used]] constexpr auto kEmitAssert = &fmt::detail::assert_fail;
#endif

}  // namespace
