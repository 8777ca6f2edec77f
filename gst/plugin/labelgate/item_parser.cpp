// Converts the buffers and events on one of labelgate's sink pads into timed items.
#include "plugin/labelgate/item_parser.hpp"

#include "common/pad_helpers.hpp"

namespace earmark::gst {

void ItemParser::reset_segment() {
  gst_segment_init(&segment_, GST_FORMAT_TIME);
  last_pts_range_ = {};
}

std::optional<GateItem> ItemParser::parse_buffer(GstPtr<GstBuffer> buffer) {
  if (!format_) throw Error("a buffer arrived before the caps");
  const auto& reader = format_->audio_reader;
  if (reader && segment_.rate > 0) {
    const GstAudioInfo& info = reader->get_audio_info();
    buffer.reset(gst_audio_buffer_clip(buffer.release(), &segment_, info.rate, info.bpf));
    if (!buffer) return std::nullopt;
  }
  release_limited_pool(buffer);

  const bool has_timestamp =
      GST_BUFFER_PTS_IS_VALID(buffer.get()) || GST_BUFFER_DTS_IS_VALID(buffer.get());
  const GstClockTime start = GST_BUFFER_PTS_IS_VALID(buffer.get()) ? buffer->pts
                             : has_timestamp                       ? buffer->dts
                                                                   : last_pts_range_.end;
  const Duration duration = reader ? reader->frames_to_duration(reader->count_frames(buffer.get()))
                                   : to_optional_duration(buffer->duration)
                                         .value_or(to_frame_duration(format_->frame_rate_hz));
  // Parsers also set HEADER on a key frame that repeats the codec's parameters.
  const bool is_header = GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_HEADER) &&
                         (!has_timestamp || (!format_->is_video() && duration == Duration{}));
  const std::size_t byte_count = gst_buffer_get_size(buffer.get());
  GateItem item{.buffer = std::move(buffer), .format = format_, .byte_count = byte_count};
  if (is_header) return item;
  // The output segment has no stop position, so downstream would not clip this.
  if (start >= segment_.stop && format_->kind != MediaKind::encoded_video) return std::nullopt;
  return make_timed_item(std::move(item), {start, start + to_clock_time(duration)});
}

GateItem ItemParser::parse_event(GstPtr<GstEvent> event) {
  GateItem item{.event = std::move(event), .format = format_};
  if (item.is_event(GST_EVENT_CAPS))
    item.format = format_ = std::make_shared<MediaFormat>(parse_event_caps(item.event.get()));
  if (item.is_event(GST_EVENT_SEGMENT)) {
    const GstSegment previous_segment =
        std::exchange(segment_, parse_time_segment(item.event.get()));
    if (!is_segment_update(segment_, previous_segment))
      last_pts_range_ = {segment_.start, segment_.start};
  }
  if (!item.is_event(GST_EVENT_GAP)) return item;
  const PtsRange gap = PtsRange::from_gap_event(item.event.get());
  return make_timed_item(std::move(item), gap);
}

// Reverse playback has no labels, so its items stay untimed and pass.
GateItem ItemParser::make_timed_item(GateItem item, PtsRange pts_range) {
  const PtsRange previous_range = std::exchange(last_pts_range_, pts_range);
  const TimeRange range{to_running_time(segment_, pts_range.start),
                        to_running_time(segment_, pts_range.end)};
  if (segment_.rate > 0) item.range = range;
  if (format_) item.frame_rate_hz = format_->frame_rate_hz * segment_.rate;
  item.queued_duration = abs(range.end - range.start);
  if (item.queued_duration == Duration{}) {
    item.queued_duration = std::clamp<Duration>(
        range.start - to_running_time(segment_, previous_range.end), {}, std::chrono::seconds{1});
  }
  return item;
}

}  // namespace earmark::gst
