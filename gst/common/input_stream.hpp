// Tracks the caps, segment and timestamps on an element's sink pad, and feeds its engine.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "common/buffer_reader.hpp"
#include "common/element.hpp"
#include "common/input_watchdog.hpp"
#include "engine/engine.hpp"

namespace earmark::gst {

/// Divides the input into contiguous ranges, each of which the element analyses with a new engine.
/// A range ends at new caps, a new segment, a discontinuity, a timeout or the end of the stream,
/// and a flush discards it.
class InputStream {
 public:
  struct Callbacks {
    /// Creates the engine for a new range, and passes it to set_engine(). If it throws, it is
    /// called again for the next buffer.
    std::function<void()> start_range;
    /// Pushes the last results of a range. The engine has just been drained.
    std::function<void()> finish_range;
    /// Discards everything that has not been pushed, at a flush or a stop.
    std::function<void()> discard_output;
  };

  InputStream(const Element& element, Callbacks callbacks)
      : element_(element), callbacks_(std::move(callbacks)) {}

  /// Finishes the range if `event` ends it, stores its caps, segment or position, and starts a
  /// range for new caps. Returns false if `event` repeats the current caps, and must be dropped.
  bool handle_event(GstEvent* event);
  /// Finishes the range if `buffer` is discontinuous or `needs_restart` is true. Then starts one,
  /// if there is none. Call it before analyse_buffer().
  void prepare_range(GstBuffer* buffer, bool needs_restart);
  /// Drains the engine, if it has input, and calls Callbacks::finish_range.
  void finish_range();
  /// Finishes the range whenever a live source's next buffer is overdue by `timeout`, unless that
  /// is 0.
  void set_timeout(Duration timeout) { watchdog_.set_timeout(timeout); }
  /// Whether the last range was ended by a GAP event or a timeout, and no input has followed.
  bool is_interrupted() const { return is_interrupted_; }
  /// Discards the output, the caps, the segment and the pointer to the engine.
  void stop_stream();

  bool is_reverse_playback() const { return segment_.rate < 0; }
  /// Requires a CAPS event.
  const BufferReader& get_reader() const { return *reader_; }
  const GstSegment& get_gst_segment() const { return segment_; }

  /// Sets the input format of `engine`, which receives the buffers of the next range. It must stay
  /// alive until the next set_engine() or stop_stream().
  void set_engine(Engine& engine);
  /// Returns a reader for the sink pad's caps, or null if it has none. Thread-safe.
  std::optional<BufferReader> read_current_caps() const;
  /// Throws unless `engine` accepts the sink pad's caps, if it has any. Thread-safe.
  void validate_engine(Engine&& engine) const;
  /// Whether a range has started, so that the element has an engine.
  bool is_started() const { return is_started_; }

  /// Pushes `buffer` into the engine in one or more blocks, and calls `on_results` after each.
  /// Returns the index of the buffer's first frame in the range.
  template <typename Callback = void (*)()>
  std::size_t analyse_buffer(
      GstBuffer* buffer, const Callback& on_results = [] {});

  /// The duration of the input so far in the current range, or in the last one after a drain.
  Duration get_range_duration() const { return engine_->get_range_duration(); }
  /// Converts positions in the range to timestamps. They are clamped to get_range_duration().
  PtsRange to_pts_range(Duration start_position, Duration end_position) const;
  /// The timestamps from the frame at `first_frame_index` to the end of the input so far.
  PtsRange get_pts_range_from(std::size_t first_frame_index) const;
  /// The first timestamp of the range, clipped to the segment.
  GstClockTime get_start_pts() const {
    return std::max(to_pts_range({}, {}).start, segment_.start);
  }
  /// The timestamp at which the input so far ends.
  GstClockTime get_end_pts() const { return to_clock_time(engine_->get_end_time()); }

 private:
  bool ends_contiguous_range(GstEvent* event) const;
  bool is_discontinuity(GstBuffer* buffer) const;
  void start_range();
  void handle_timeout();
  /// Marks the range as having input. Returns the buffer's PTS, or the segment position if the
  /// first buffer of a range has none.
  std::optional<Duration> begin_buffer(GstBuffer* buffer);
  void push_features(GstBuffer* buffer, std::optional<Duration> start_time);
  void discard_range();

  const Element& element_;
  Callbacks callbacks_;
  InputWatchdog watchdog_{element_, [this] { handle_timeout(); }};
  std::unique_ptr<BufferReader> reader_;
  Engine* engine_ = nullptr;
  GstSegment segment_{};
  bool is_started_ = false;
  bool is_interrupted_ = false;
  bool has_input_ = false;  ///< whether the engine has input that is not yet drained
};

template <typename Callback>
std::size_t InputStream::analyse_buffer(GstBuffer* buffer, const Callback& on_results) {
  const std::size_t first_frame_index = engine_->get_frame_count();
  std::optional<Duration> start_time = begin_buffer(buffer);
  const auto push_samples = [&](const SampleView& samples) {
    engine_->push_samples(
        {reader_->get_audio_format(), samples, std::exchange(start_time, std::nullopt)});
    on_results();
  };
  const std::size_t frame_count = reader_->count_frames(buffer);
  watchdog_.record_buffer(reader_->frames_to_duration(frame_count));
  if (!reader_->is_audio()) {
    push_features(buffer, start_time);
    on_results();
  } else if (frame_count == 0) {
    push_samples({});
  } else {
    // With std::cref, the std::function does not allocate.
    reader_->read_samples(buffer, std::cref(push_samples));
  }
  return first_frame_index;
}

}  // namespace earmark::gst
