// One decoding pass over one track of an input.
#pragma once

#include "tool/input/wall_clock_reader.hpp"

namespace earmark::tool {

struct Input {
  media::Location location;
  std::string name;  ///< for messages and the `file` column
  std::string stem;  ///< for the names of its output files
  std::size_t argument_index = 0;
};

struct TrackChannel {
  media::TrackSelector track;
  std::size_t channel = 0;  ///< counted from 1, or 0 for the downmix
  std::string suffix;       ///< unique among the input's passes, such as ".track2.channel1"
};

using ErrorHandler = std::function<void(const std::string& message)>;

class InputPass {
 public:
  /// `on_error` gets the errors that do not end the pass.
  InputPass(const Input& input, TrackChannel track_channel, media::ReadOptions options,
            ErrorHandler on_error);

  const Input& get_input() const { return input_; }
  const TrackChannel& get_track_channel() const { return track_channel_; }
  std::string get_output_stem() const { return input_.stem + track_channel_.suffix; }
  /// Counted from 1, or 0 for the downmix.
  std::size_t get_channel_number() const { return track_channel_.channel; }
  /// The first frame's format. Its `channel_count` is 0 until that frame is read.
  const AudioFormat& get_format() const { return format_; }
  std::size_t count_tracks() const { return reader_.count_tracks(); }
  /// Valid after the first read_frame().
  std::size_t get_track_number() const { return reader_.get_track_number(); }
  bool has_lost_data() const { return has_lost_data_; }

  /// Reads only this range. The frames' timestamps are then relative to `start_time`.
  void select_time_range(Duration start_time, Duration duration);
  /// Whether the input continues after that range.
  bool has_passed_time_range() const { return has_passed_time_range_; }
  /// If the input is live, makes the frames' times follow the wall clock.
  void follow_wall_clock() { wall_clock_reader_.emplace(reader_); }
  /// After follow_wall_clock() and the first frame, the Unix time of time 0.
  std::optional<Duration> get_start_unix_time() const {
    return wall_clock_reader_ ? std::optional(wall_clock_reader_->get_start_unix_time())
                              : std::nullopt;
  }
  /// Returns null at the end of the input, after reporting any truncation or corruption.
  std::optional<media::AudioFrame> read_frame();
  void push_frame(const media::AudioFrame& frame, Engine& engine);
  /// Pushes every frame into the engines, then finishes them. Calls `on_results` after each step.
  void feed_engines(
      const std::vector<Engine*>& engines, const std::function<void()>& on_results = [] {});
  void report_error(const std::string& message) { on_error_(message); }

 private:
  std::optional<media::AudioFrame> read_next_frame();

  const Input& input_;
  TrackChannel track_channel_;
  ErrorHandler on_error_;
  media::AudioReader reader_;
  std::optional<WallClockReader> wall_clock_reader_;
  AudioFormat format_;
  Duration time_origin_{};
  std::optional<Duration> max_duration_;
  bool has_passed_time_range_ = false;
  AlignedFloatVector scratch_;
  bool has_lost_data_ = false;
};

}  // namespace earmark::tool
