// Formats and parses dates. A Unix time is a Duration since 1970-01-01T00:00:00Z.
#pragma once

#include <glib.h>

#include <optional>
#include <string>

#include "base/units.hpp"

namespace earmark {

Duration get_unix_time();
Duration to_unix_time(GDateTime* date_time);

/// Returns ISO 8601 in the local time zone, such as 2027-01-05T14:03:02.250+01:00.
std::string format_date_time(Duration unix_time);
/// Parses an ISO 8601 date, with or without a time and an offset. The default zone is the local
/// one. Throws for any other `text`.
Duration parse_date_time(const std::string& text);

/// A calendar day in the local time zone.
struct LocalDay {
  std::string date;  ///< such as 2027-01-05
  Duration start_unix_time{};
  Duration end_unix_time{};

  static LocalDay from_unix_time(Duration unix_time);
};

/// The value of `time-origin`.
struct TimeOrigin {
  Duration offset{};                            ///< added to every time
  std::optional<Duration> zero_unix_time = {};  ///< the date of time 0, after `offset` is added

  /// The origin at which a stream that starts at `unix_time` has the local time of day.
  static TimeOrigin from_unix_time(Duration unix_time);
  /// Accepts what parse_time() does, and "now", which means `now_unix_time`.
  static TimeOrigin parse_text(const std::string& text, Duration now_unix_time = get_unix_time());
};

}  // namespace earmark
