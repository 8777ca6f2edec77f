// One decoding pass over one track of an input.
#include "tool/input/input_pass.hpp"

#include "formats/time_format.hpp"
#include "tool/signals.hpp"

namespace earmark::tool {

InputPass::InputPass(const Input& input, TrackChannel track_channel, media::ReadOptions options,
                     ErrorHandler on_error)
    : input_(input),
      track_channel_(std::move(track_channel)),
      on_error_(std::move(on_error)),
      reader_(input.location, std::move(options)) {}

void InputPass::select_time_range(Duration start_time, Duration duration) {
  time_origin_ = start_time;
  max_duration_ = duration;
  reader_.seek_to(start_time);
}

std::optional<media::AudioFrame> InputPass::read_frame() {
  auto frame = read_next_frame();
  if (frame && format_.channel_count == 0) {
    format_ = frame->get_format();
    return frame;
  }
  // A broadcast may change from surround to stereo and back. The absent channel leaves a gap.
  for (; frame && frame->get_format().channel_count < track_channel_.channel;
       frame = read_next_frame()) {
    if (std::exchange(has_lost_data_, true)) continue;
    report_error(fmt::format("there is no channel {} at {}: the audio has {}",
                             track_channel_.channel, format_timestamp(frame->get_start_time()),
                             frame->get_format().channel_count));
  }
  if (const auto message = frame ? std::nullopt : reader_.describe_data_loss()) {
    has_lost_data_ = true;
    report_error(*message);
  }
  return frame;
}

std::optional<media::AudioFrame> InputPass::read_next_frame() {
  if (is_stop_requested() && input_.location.is_regular_file()) throw Interrupted{};
  auto frame = wall_clock_reader_ ? wall_clock_reader_->read_frame() : reader_.read_frame();
  if (frame) frame->set_start_time(frame->get_start_time() - time_origin_);
  if (!frame || !max_duration_) return frame;
  const Duration remaining_duration =
      std::max(*max_duration_ - frame->get_start_time(), Duration{});
  const std::size_t sample_count = frame->get_format().count_frames(remaining_duration);
  if (sample_count >= frame->get_sample_count()) return frame;
  has_passed_time_range_ = true;
  return sample_count > 0 ? std::optional(frame->make_slice(0, sample_count)) : std::nullopt;
}

void InputPass::push_frame(const media::AudioFrame& frame, Engine& engine) {
  engine.push_samples(frame.make_block(scratch_));
}

void InputPass::feed_engines(const std::vector<Engine*>& engines,
                             const std::function<void()>& on_results) {
  while (const auto frame = read_frame()) {
    for (Engine* engine : engines) push_frame(*frame, *engine);
    on_results();
  }
  for (Engine* engine : engines) engine->finish_stream();
  on_results();
}

}  // namespace earmark::tool
