// Tracks the caps, segment and timestamps on an element's sink pad, and feeds its engine.
#include "common/input_stream.hpp"

#include "common/pad_helpers.hpp"

namespace earmark::gst {
namespace {

void set_engine_format(Engine& engine, const BufferReader& reader) {
  if (reader.is_audio()) {
    engine.set_format(reader.get_audio_format());
  } else {
    engine.set_format(FeatureFormat{reader.get_kind(), reader.get_feature_type().format});
  }
}

}  // namespace

bool InputStream::ends_contiguous_range(GstEvent* event) const {
  if (!has_input_) return false;
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_SEGMENT:
      return !is_segment_update(parse_time_segment(event), segment_);
    case GST_EVENT_GAP: {
      // Demuxers send zero-length gaps ahead of the audio, only to advance other streams.
      const auto [start, end] = PtsRange::from_gap_event(event);
      return end > std::max(start, to_clock_time(engine_->get_end_time())) &&
             engine_->is_discontinuity(to_duration(end));
    }
    case GST_EVENT_CAPS:
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_EOS:
      return true;
    default:
      return false;
  }
}

bool InputStream::handle_event(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_CAPS && reader_ &&
      is_current_caps(element_.get_sink_pad(), parse_event_caps(event)))
    return false;
  if (ends_contiguous_range(event)) {
    is_interrupted_ = type == GST_EVENT_GAP;
    finish_range();
  }
  if (type == GST_EVENT_CAPS) {
    LOG_ELEMENT(element_, INFO, "sink caps {}",
                adopt_ref(gst_caps_to_string(parse_event_caps(event))).get());
    reader_ = std::make_unique<BufferReader>(parse_event_caps(event));
    start_range();
  } else if (type == GST_EVENT_SEGMENT && !has_input_) {
    segment_ = parse_time_segment(event);
    segment_.position = segment_.start;
  } else if (type == GST_EVENT_GAP && !has_input_) {
    segment_.position = PtsRange::from_gap_event(event).end;
  } else if (type == GST_EVENT_FLUSH_STOP) {
    LOG_ELEMENT(element_, INFO, "analysis discarded by a flush");
    discard_range();
  }
  return true;
}

void InputStream::prepare_range(GstBuffer* buffer, bool needs_restart) {
  if (needs_restart || is_discontinuity(buffer)) finish_range();
  if (!is_started_) start_range();
}

void InputStream::start_range() {
  LOG_ELEMENT(element_, INFO, "starting analysis");
  is_started_ = false;
  callbacks_.start_range();
  is_started_ = true;
}

void InputStream::stop_stream() {
  discard_range();
  reader_.reset();
  engine_ = nullptr;
}

void InputStream::discard_range() {
  watchdog_.stop_timer();
  callbacks_.discard_output();
  has_input_ = is_started_ = false;
  gst_segment_init(&segment_, GST_FORMAT_TIME);
}

void InputStream::set_engine(Engine& engine) {
  engine_ = &engine;
  set_engine_format(engine, *reader_);
}

std::optional<BufferReader> InputStream::read_current_caps() const {
  const auto caps = adopt_ref(gst_pad_get_current_caps(element_.get_sink_pad()));
  return caps ? std::optional(BufferReader(caps.get())) : std::nullopt;
}

void InputStream::validate_engine(Engine&& engine) const {
  if (const auto reader = read_current_caps()) set_engine_format(engine, *reader);
}

void InputStream::handle_timeout() {
  LOG_ELEMENT(element_, INFO, "input timed out");
  is_interrupted_ = true;
  finish_range();
}

bool InputStream::is_discontinuity(GstBuffer* buffer) const {
  // Decoders set DISCONT on contiguous audio too, so the flag is trusted only on features, where
  // it marks the start of a range upstream.
  return has_input_ && ((!reader_->is_audio() && GST_BUFFER_IS_DISCONT(buffer)) ||
                        (GST_BUFFER_PTS_IS_VALID(buffer) &&
                         engine_->is_discontinuity(to_duration(GST_BUFFER_PTS(buffer)))));
}

std::optional<Duration> InputStream::begin_buffer(GstBuffer* buffer) {
  is_interrupted_ = false;
  const bool is_first_buffer = !std::exchange(has_input_, true);
  return is_first_buffer && !GST_BUFFER_PTS_IS_VALID(buffer)
             ? to_duration(segment_.position)
             : to_optional_duration(GST_BUFFER_PTS(buffer));
}

void InputStream::push_features(GstBuffer* buffer, std::optional<Duration> start_time) {
  engine_->push_features(BufferMap(buffer).as_span<const float>(), start_time,
                         to_optional_duration(GST_BUFFER_DURATION(buffer)));
}

void InputStream::finish_range() {
  watchdog_.stop_timer();
  is_started_ = false;
  if (!std::exchange(has_input_, false)) return;
  LOG_ELEMENT(element_, INFO, "draining analysis at {:.3f} s", to_seconds(engine_->get_end_time()));
  engine_->drain();
  segment_.position = to_clock_time(engine_->get_end_time());
  callbacks_.finish_range();
}

PtsRange InputStream::to_pts_range(Duration start_position, Duration end_position) const {
  const TimeRange range = engine_->to_timestamps(start_position, end_position);
  return PtsRange::from_times(range.start, range.end);
}

PtsRange InputStream::get_pts_range_from(std::size_t first_frame_index) const {
  return to_pts_range(reader_->frames_to_duration(first_frame_index), get_range_duration());
}

}  // namespace earmark::gst
