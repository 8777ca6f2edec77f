// A buffer or a serialized event in one of labelgate's queues.
#pragma once

#include <optional>

#include "common/buffer_reader.hpp"
#include "engine/engine.hpp"

namespace earmark::gst {

/// Determines how a stream is cut.
enum class MediaKind {
  raw_audio,      ///< between any two samples
  raw_video,      ///< between any two frames
  encoded_video,  ///< between frames, and resumed only at a key frame
  encoded_audio,  ///< between packets
  other,          ///< by shortening each buffer's duration, as for subtitles
};

/// A `frame_rate_hz` of 0, which means that the rate is variable, gives 0.
inline Duration to_frame_duration(double frame_rate_hz) {
  return from_seconds(frame_rate_hz > 0 ? 1 / frame_rate_hz : 0);
}

/// What the caps of a stream say about its buffers.
struct MediaFormat {
  explicit MediaFormat(const GstCaps* caps);

  bool is_video() const { return kind == MediaKind::raw_video || kind == MediaKind::encoded_video; }

  MediaKind kind = MediaKind::other;
  std::optional<BufferReader> audio_reader;  ///< for raw audio
  double frame_rate_hz = 0;                  ///< 0 unless this is video with a constant frame rate
};

/// Either `buffer` or `event` is set.
struct GateItem {
  GstPtr<GstBuffer> buffer = nullptr;
  GstPtr<GstEvent> event = nullptr;
  std::shared_ptr<const MediaFormat> format = nullptr;
  /// The input running time of a buffer or a GAP event. An item without one always passes.
  std::optional<TimeRange> range = {};
  /// The format's frame rate in running time.
  double frame_rate_hz = 0;
  /// These two count towards the limits of the queue.
  Duration queued_duration{};
  std::size_t byte_count = 0;
  /// Whether the gate is open for this item. Set when the item is decided.
  bool is_selected = false;

  static GateItem from_event(GstEvent* event) { return {.event = adopt_ref(event)}; }
  bool is_event(GstEventType type) const { return event && GST_EVENT_TYPE(event.get()) == type; }
  Duration get_frame_duration() const { return to_frame_duration(frame_rate_hz); }
  /// These throw if `range` is unset, or the item is not raw audio.
  TimeRange get_range() const;
  const BufferReader& get_audio_reader() const;
  /// Removes the first `frame_count` frames of raw audio, and returns them.
  GateItem split_audio(std::size_t frame_count);
};

}  // namespace earmark::gst
