// Gives one of labelgate's streams the timestamps of the output timeline.
#pragma once

#include "plugin/labelgate/gate_item.hpp"
#include "segmentation/gate_timeline.hpp"

namespace earmark::gst {

/// The output has one GstSegment for each playback rate, whose running time is the output time. It
/// keeps the start of the input's segment, so that decoding timestamps stay positive.
class ItemRetimer {
 public:
  ItemRetimer() { gst_segment_init(&segment_, GST_FORMAT_TIME); }

  /// Returns the SEGMENT event to push instead of `event`, or null if the output needs none.
  GstPtr<GstEvent> convert_segment(GstPtr<GstEvent> event) {
    GstSegment new_segment = parse_time_segment(event.get());
    if (std::exchange(has_segment_, true) && new_segment.rate == segment_.rate &&
        new_segment.applied_rate == segment_.applied_rate && new_segment.rate > 0)
      return nullptr;
    if (new_segment.rate > 0) {
      new_segment.base = to_clock_time(end_time_);
      new_segment.position = new_segment.start;
      new_segment.offset = 0;
      new_segment.stop = new_segment.duration = GST_CLOCK_TIME_NONE;
    }
    segment_ = new_segment;
    last_dts_ = 0;
    auto output_event = adopt_ref(gst_event_new_segment(&segment_));
    gst_event_set_seqnum(output_event.get(), gst_event_get_seqnum(event.get()));
    return output_event;
  }

  /// Whether a buffer of `interval` has been retimed.
  bool has_reached(const GateTimeline::Interval& interval) const {
    return interval.start == last_interval_start_;
  }

  /// Shifts the timestamps of the buffer, which belongs to `interval`.
  void retime_buffer(GateItem& item, const GateTimeline::Interval& interval) {
    last_interval_start_ = interval.start;
    const auto [start, end] = item.get_range();
    GstBuffer* buffer = prepare_buffer(item, interval.to_output_time(end));
    const GstClockTime timestamp = from_running_time(segment_, interval.to_output_time(start));
    const Duration decoding_delay =
        GST_BUFFER_PTS_IS_VALID(buffer) && GST_BUFFER_DTS_IS_VALID(buffer)
            ? to_duration(buffer->pts) - to_duration(buffer->dts)
            : Duration{};
    if (GST_BUFFER_PTS_IS_VALID(buffer) || !GST_BUFFER_DTS_IS_VALID(buffer))
      buffer->pts = timestamp;
    if (GST_BUFFER_DTS_IS_VALID(buffer)) {
      buffer->dts = last_dts_ =
          std::max(last_dts_, to_clock_time(to_duration(timestamp) - decoding_delay));
    }
  }

  /// Sets the timestamp of the buffer and, if it has one, its duration.
  void set_buffer_range(GateItem& item, TimeRange output_range) {
    GstBuffer* buffer = prepare_buffer(item, output_range.end);
    const bool has_duration = GST_BUFFER_DURATION_IS_VALID(buffer);
    to_pts_range(output_range).set_buffer_timestamps(buffer);
    if (!has_duration) buffer->duration = GST_CLOCK_TIME_NONE;
  }

  GateItem make_gap(TimeRange output_range) const {
    const PtsRange gap = to_pts_range(output_range);
    return GateItem::from_event(gst_event_new_gap(gap.start, gap.get_duration()));
  }

 private:
  PtsRange to_pts_range(TimeRange output_range) const {
    return {from_running_time(segment_, output_range.start),
            from_running_time(segment_, output_range.end)};
  }

  GstBuffer* prepare_buffer(GateItem& item, Duration output_end) {
    end_time_ = std::max(end_time_, output_end);
    item.buffer.reset(gst_buffer_make_writable(item.buffer.release()));
    item.buffer->offset = item.buffer->offset_end = GST_BUFFER_OFFSET_NONE;
    return item.buffer.get();
  }

  GstSegment segment_{};
  bool has_segment_ = false;
  Duration end_time_{};
  GstClockTime last_dts_ = 0;
  std::optional<Duration> last_interval_start_;
};

}  // namespace earmark::gst
