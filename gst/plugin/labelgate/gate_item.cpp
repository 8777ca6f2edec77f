// A buffer or a serialized event in one of labelgate's queues.
#include "plugin/labelgate/gate_item.hpp"

namespace earmark::gst {

MediaFormat::MediaFormat(const GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const std::string_view media_type = gst_structure_get_name(structure);
  if (media_type == "audio/x-raw") {
    kind = MediaKind::raw_audio;
    audio_reader.emplace(caps);
  } else if (media_type.starts_with("audio/")) {
    kind = MediaKind::encoded_audio;
  } else if (media_type.starts_with("video/") || media_type.starts_with("image/")) {
    kind = media_type == "video/x-raw" ? MediaKind::raw_video : MediaKind::encoded_video;
    int numerator = 0;
    int denominator = 1;
    gst_structure_get_fraction(structure, "framerate", &numerator, &denominator);
    frame_rate_hz = static_cast<double>(numerator) / denominator;
  }
}

TimeRange GateItem::get_range() const {
  if (!range) throw std::logic_error("the item has no time range");
  return *range;
}

const BufferReader& GateItem::get_audio_reader() const {
  const std::optional<BufferReader>& reader = format->audio_reader;
  if (!reader) throw std::logic_error("the item is not raw audio");
  return *reader;
}

GateItem GateItem::split_audio(std::size_t frame_count) {
  const BufferReader& reader = get_audio_reader();
  const std::size_t total_frame_count = reader.count_frames(buffer.get());
  const auto scale_to_head = [&](guint64 value) {
    return gst_util_uint64_scale_round(value, frame_count, total_frame_count);
  };
  const auto [start, end] = get_range();
  const Duration head_duration = to_duration(scale_to_head(to_clock_time(end - start)));
  GateItem head{.buffer = reader.slice_buffer(buffer.get(), 0, frame_count),
                .format = format,
                .range = TimeRange{start, start + head_duration},
                .queued_duration = head_duration,
                .byte_count = scale_to_head(byte_count)};
  const GstClockTime pts = buffer->pts;
  buffer = reader.slice_buffer(buffer.get(), frame_count, total_frame_count - frame_count);
  GST_BUFFER_FLAG_UNSET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (GST_CLOCK_TIME_IS_VALID(pts)) {
    const GstClockTime split_pts = pts + to_clock_time(reader.frames_to_duration(frame_count));
    PtsRange{pts, split_pts}.set_buffer_timestamps(head.buffer.get());
    PtsRange{split_pts, pts + to_clock_time(reader.frames_to_duration(total_frame_count))}
        .set_buffer_timestamps(buffer.get());
  }
  range = {start + head_duration, end};
  queued_duration -= head_duration;
  byte_count -= head.byte_count;
  return head;
}

}  // namespace earmark::gst
