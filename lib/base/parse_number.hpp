// Parses a number, independently of the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace earmark {

/// Null unless all of `text` is one number in the range of `Number`.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

}  // namespace earmark
