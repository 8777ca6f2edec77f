// Formats and parses times as text.
#pragma once

#include <cstdint>
#include <string>

#include "base/units.hpp"

namespace earmark {

std::int64_t round_to_milliseconds(Duration time);

/// Returns hh:mm:ss.mmm. The hours may have more than two digits.
std::string format_timestamp(Duration time, char decimal_separator = '.');

/// Returns seconds, with three decimal places.
std::string format_seconds(Duration time);

/// Parses seconds ("90.5", "90.5s", "250ms"), m:ss or h:mm:ss. Throws for any other `text`.
Duration parse_time(const std::string& text);

}  // namespace earmark
