// The Duration type, and conversions between units of time and of level.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>

namespace earmark {

/// A length of time, or a time since the start of a stream.
using Duration = std::chrono::nanoseconds;

inline double to_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

inline Duration from_seconds(double seconds) { return Duration{std::llround(seconds * 1e9)}; }

/// Rounds towards zero to a nanosecond. Whole seconds are split off, so that long streams cannot
/// overflow.
inline Duration from_samples(std::int64_t sample_count, std::int64_t rate_hz) {
  return std::chrono::seconds{sample_count / rate_hz} +
         Duration{sample_count % rate_hz * std::nano::den / rate_hz};
}

/// Rounds to the nearest sample.
inline std::size_t to_sample_count(Duration duration, std::size_t rate_hz) {
  return std::llround(to_seconds(duration) * static_cast<double>(rate_hz));
}

/// Returns the duration of `hop_count` steps of length `hop`.
inline Duration hops_to_duration(std::size_t hop_count, Duration hop) {
  return static_cast<std::int64_t>(hop_count) * hop;
}

/// Returns `time` / `hop`, rounded up.
inline std::size_t duration_to_hops_ceil(Duration time, Duration hop) {
  return static_cast<std::size_t>((time + hop - Duration{1}) / hop);
}

inline float db_to_power(double decibels) {
  return static_cast<float>(std::pow(10.0, decibels / 10));
}

}  // namespace earmark
