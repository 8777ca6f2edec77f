// Converts between Durations and GStreamer's timestamps, and reads GstSegments.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/units.hpp"

namespace earmark::gst {

/// A negative `time` is clamped to 0.
inline GstClockTime to_clock_time(Duration time) {
  return static_cast<GstClockTime>(std::max(time, Duration{}).count());
}

inline Duration to_duration(GstClockTime time) { return Duration{static_cast<std::int64_t>(time)}; }

inline std::optional<Duration> to_optional_duration(GstClockTime time) {
  return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(to_duration(time)) : std::nullopt;
}

/// Unlike gst_segment_to_running_time(), this also converts a `timestamp` outside `segment`, and
/// the result may be negative.
inline Duration to_running_time(const GstSegment& segment, GstClockTime timestamp) {
  guint64 magnitude = 0;
  const int sign =
      gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, timestamp, &magnitude);
  return sign * to_duration(magnitude);
}

/// Also converts a `timestamp` outside `segment`. A negative result is clamped to 0.
inline GstClockTime to_stream_time(const GstSegment& segment, GstClockTime timestamp) {
  guint64 stream_time = 0;
  const int sign =
      gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, timestamp, &stream_time);
  return sign > 0 ? stream_time : 0;
}

/// The inverse of to_running_time(). A negative result is clamped to 0.
inline GstClockTime from_running_time(const GstSegment& segment, Duration running_time) {
  guint64 timestamp = 0;
  const int sign = gst_segment_position_from_running_time_full(
      &segment, GST_FORMAT_TIME, to_clock_time(running_time), &timestamp);
  return sign > 0 ? timestamp : 0;
}

/// Returns the GstSegment of a SEGMENT event. Throws unless its format is time.
inline GstSegment parse_time_segment(GstEvent* event) {
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  if (segment.format != GST_FORMAT_TIME) {
    throw Error("segment format is {}, expected time: add a parser such as rawaudioparse upstream",
                gst_format_get_name(segment.format) != nullptr ? gst_format_get_name(segment.format)
                                                               : "undefined");
  }
  return segment;
}

/// Whether `new_segment` maps timestamps as `previous_segment` does. Demuxers resend their segment,
/// sometimes with a later stop position.
inline bool is_segment_update(const GstSegment& new_segment, const GstSegment& previous_segment) {
  return new_segment.rate == previous_segment.rate && new_segment.start == previous_segment.start &&
         new_segment.base == previous_segment.base && new_segment.time == previous_segment.time;
}

/// A half-open time range, in buffer timestamps.
struct PtsRange {
  GstClockTime start = 0;
  GstClockTime end = 0;

  static PtsRange from_times(Duration start, Duration end) {
    return {to_clock_time(start), to_clock_time(end)};
  }

  static PtsRange from_gap_event(GstEvent* event) {
    GstClockTime start = 0;
    GstClockTime duration = 0;
    gst_event_parse_gap(event, &start, &duration);
    return {start, start + (GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0)};
  }

  GstClockTime get_duration() const { return end - start; }
  /// Removes the part that is never played: before `segment`, or at a negative running time.
  PtsRange clip_start(const GstSegment& segment) const {
    GstClockTime first = std::max(start, segment.start);
    if (to_running_time(segment, first) < Duration{}) first = from_running_time(segment, {});
    return {first, std::max(first, end)};
  }
  void set_buffer_timestamps(GstBuffer* buffer) const {
    GST_BUFFER_PTS(buffer) = start;
    GST_BUFFER_DTS(buffer) = GST_CLOCK_TIME_NONE;
    GST_BUFFER_DURATION(buffer) = get_duration();
  }
};

}  // namespace earmark::gst
