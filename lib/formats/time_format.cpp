// Formats and parses times as text.
#include "formats/time_format.hpp"

#include <fmt/compile.h>

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace earmark {

std::int64_t round_to_milliseconds(Duration time) {
  return std::chrono::round<std::chrono::milliseconds>(time).count();
}

std::string format_timestamp(Duration time, char decimal_separator) {
  const std::int64_t ms = round_to_milliseconds(time);
  return fmt::format(FMT_COMPILE("{:02}:{:02}:{:02}{}{:03}"), ms / 3'600'000, ms / 60'000 % 60,
                     ms / 1000 % 60, decimal_separator, ms % 1000);
}

std::string format_seconds(Duration time) {
  const std::int64_t ms = round_to_milliseconds(time);
  if (ms < 0) return '-' + format_seconds(-time);
  return fmt::format(FMT_COMPILE("{}.{:03}"), ms / 1000, ms % 1000);
}

Duration parse_time(const std::string& text) {
  const char* cursor = text.data();
  const char* end = cursor + text.size();
  double seconds = 0;
  for (int field_index = 0; field_index < 3; ++field_index) {
    double value = 0;
    const auto [parse_end, error] = std::from_chars(cursor, end, value);
    if (error != std::errc{} || !(value >= 0 && value < (field_index > 0 ? 60 : 2e9))) break;
    seconds = 60 * seconds + value;
    const std::string_view suffix(parse_end, end);
    if (seconds >= 2e9) break;
    if (suffix.empty() || (field_index == 0 && suffix == "s")) return from_seconds(seconds);
    if (field_index == 0 && suffix == "ms") return from_seconds(seconds / 1000);
    if (suffix.front() != ':') break;
    cursor = parse_end + 1;
  }
  throw Error("\"{}\" is not a time, such as 1.5, 250ms or 1:02:03", sanitise_text(text));
}

}  // namespace earmark
