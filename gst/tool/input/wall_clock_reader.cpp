// Retimes a live input's frames to the wall clock, for --time-origin now.
#include "tool/input/wall_clock_reader.hpp"

namespace earmark::tool {
namespace {

// FFmpeg does not give a playlist's segment duration. Few are longer than this.
constexpr std::chrono::seconds segmented_stream_jitter{10};

}  // namespace

WallClockReader::WallClockReader(media::AudioReader& reader) : reader_(reader) {
  if (reader.is_segmented()) queue_.get_clock().set_jitter(segmented_stream_jitter);
}

std::optional<media::AudioFrame> WallClockReader::read_frame() {
  ArrivalClock& clock = queue_.get_clock();
  while (true) {
    if (auto dated = queue_.pop_block()) {
      if (!is_live_) return std::move(dated->block);
      if (!std::exchange(has_started_, true)) start_unix_time_ = dated->unix_time;
      dated->block.set_start_time(dated->unix_time - start_unix_time_);
      return std::move(dated->block);
    }
    if (has_ended_) return {};
    auto frame = reader_.read_frame();
    if (!is_live_) return frame;
    has_ended_ = !frame;
    if (frame) {
      const Duration timestamp = frame->get_start_time();
      const Duration duration = frame->get_format().to_duration(frame->get_sample_count());
      queue_.push_block(std::move(*frame), timestamp, duration, get_unix_time());
    }
    if (has_ended_ || clock.is_faster_than_real_time()) {
      is_live_ = clock.has_settled();
      clock.settle_offset();
    }
  }
}

}  // namespace earmark::tool
