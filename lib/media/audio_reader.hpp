// Reads one audio track of a file, a pipe or a URL, with the times that a player shows.
#pragma once

#include "media/track_decoder.hpp"

namespace earmark::media {

/// Times count from the container's start, after edit lists. Late audio, dropouts and corrupt data
/// leave gaps. Where timestamps restart or jump back, the times continue.
class AudioReader {
 public:
  /// Errors give the cause alone, and not the input's name.
  AudioReader(const Location& location, ReadOptions options);

  /// It may grow while the input is read.
  std::size_t count_tracks() const { return demuxer_.count_tracks(); }
  /// Counted from 1. For after the first frame.
  std::size_t get_track_number() const { return demuxer_.get_track_number(); }

  /// Whether the input is a playlist, whose audio arrives a segment at a time.
  bool is_segmented() const { return demuxer_.has_format("hls,dash"); }

  /// Makes the first frame start at `time`, or as soon after it as there is audio. Call it before
  /// read_frame().
  void seek_to(Duration time);
  /// Null at the end. Throws, in place of the first frame, if the track has no decodable audio.
  std::optional<AudioFrame> read_frame();
  /// Describes any corruption, truncation or failed read so far, with its time.
  std::optional<std::string> describe_data_loss() const;

 private:
  Duration get_expected_time() const;
  Duration choose_start_time(const DecodedFrame& frame);
  bool is_timestamp_outlier(const DecodedFrame& frame);
  void record_corruption(const DecodedFrame& frame, Duration start_time);
  void advance_clock(const DecodedFrame& frame, Duration start_time);
  std::optional<std::string> describe_early_end() const;
  [[noreturn]] void throw_no_audio() const;

  Demuxer demuxer_;
  TrackDecoder decoder_;
  std::deque<DecodedFrame> queue_;
  Duration timestamp_offset_;
  Duration max_timestamp_jitter_;
  Duration seek_time_{};
  Duration first_frame_time_{};
  bool has_started_ = false;
  bool has_ended_ = false;

  /// The next frame is expected at `clock_origin_` plus these samples.
  Duration clock_origin_{};
  std::size_t clock_sample_count_ = 0;
  std::size_t clock_rate_hz_ = 1;

  std::optional<Duration> last_error_time_;
  std::vector<TimeRange> corrupt_ranges_;  ///< the first few
  std::size_t corrupt_range_count_ = 0;
  Duration last_corrupt_time_{};
};

}  // namespace earmark::media
