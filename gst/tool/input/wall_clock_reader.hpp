// Retimes a live input's frames to the wall clock, for --time-origin now.
#pragma once

#include "engine/arrival_clock.hpp"
#include "formats/date_format.hpp"
#include "media/audio_reader.hpp"

namespace earmark::tool {

/// An input that is not live, such as a file in a pipe, keeps its own times.
class WallClockReader {
 public:
  explicit WallClockReader(media::AudioReader& reader);

  /// Null at the end. The frames' times count from get_start_unix_time().
  std::optional<media::AudioFrame> read_frame();
  /// Valid after the first read_frame().
  Duration get_start_unix_time() const { return start_unix_time_; }

 private:
  media::AudioReader& reader_;
  DatingQueue<media::AudioFrame> queue_;
  Duration start_unix_time_ = get_unix_time();
  bool is_live_ = true;
  bool has_started_ = false;
  bool has_ended_ = false;
};

}  // namespace earmark::tool
