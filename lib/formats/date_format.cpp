// Formats and parses dates.
#include "formats/date_format.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

using namespace std::chrono;

// A Duration overflows in the year 2262.
constexpr std::int64_t max_unix_seconds = 9'000'000'000;

/// Truncates to a whole second.
GlibPtr<GDateTime> make_local_date_time(Duration unix_time) {
  return GlibPtr<GDateTime>(g_date_time_new_from_unix_local(floor<seconds>(unix_time).count()));
}

std::string format_fields(const GlibPtr<GDateTime>& date_time, const char* format) {
  return GlibString(g_date_time_format(date_time.get(), format)).get();
}

Duration get_day_start(GDateTime* date_time) {
  return to_unix_time(
      GlibPtr<GDateTime>(g_date_time_new_local(g_date_time_get_year(date_time),
                                               g_date_time_get_month(date_time),
                                               g_date_time_get_day_of_month(date_time), 0, 0, 0))
          .get());
}

}  // namespace

Duration get_unix_time() { return system_clock::now().time_since_epoch(); }

Duration to_unix_time(GDateTime* date_time) {
  return seconds{std::clamp<std::int64_t>(g_date_time_to_unix(date_time), 0, max_unix_seconds)} +
         microseconds{g_date_time_get_microsecond(date_time)};
}

std::string format_date_time(Duration unix_time) {
  const auto time_ms = round<milliseconds>(unix_time);
  const auto date_time = make_local_date_time(time_ms);
  return fmt::format("{}.{:03}{}", format_fields(date_time, "%FT%T"),
                     (time_ms - floor<seconds>(time_ms)).count(), format_fields(date_time, "%:z"));
}

Duration parse_date_time(const std::string& text) {
  // GLib requires a time, with its seconds.
  std::string complete_text = trim_whitespace(text);
  if (complete_text.size() == std::string_view("2027-01-05").size()) complete_text += "T00:00";
  if (constexpr std::size_t minute_end = std::string_view("2027-01-05T14:03").size();
      complete_text.size() >= minute_end && complete_text[minute_end - 3] == ':' &&
      complete_text[minute_end] != ':')
    complete_text.insert(minute_end, ":00");
  const GlibPtr<GDateTime> now(g_date_time_new_now_local());
  const GlibPtr<GDateTime> date_time(
      g_date_time_new_from_iso8601(complete_text.c_str(), g_date_time_get_timezone(now.get())));
  if (!date_time)
    throw Error("{:?} is not a date, such as 2027-01-05, 2027-01-05T14:30 or 2027-01-05T14:30:00Z",
                text);
  return to_unix_time(date_time.get());
}

LocalDay LocalDay::from_unix_time(Duration unix_time) {
  const auto date_time = make_local_date_time(unix_time);
  const Duration start = get_day_start(date_time.get());
  // A day has from 23 to 25 hours.
  return {format_fields(date_time, "%F"), start,
          get_day_start(make_local_date_time(start + hours{36}).get())};
}

TimeOrigin TimeOrigin::from_unix_time(Duration unix_time) {
  const Duration time_of_day =
      (unix_time +
       microseconds{g_date_time_get_utc_offset(make_local_date_time(unix_time).get())}) %
      days{1};
  return {time_of_day, unix_time - time_of_day};
}

TimeOrigin TimeOrigin::parse_text(const std::string& text, Duration now_unix_time) {
  return text == "now" ? from_unix_time(now_unix_time) : TimeOrigin{parse_time(text)};
}

}  // namespace earmark
