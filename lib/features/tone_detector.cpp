// Finds line-up tone, beeps and call-progress tones in audio, and adds the result to its clips.
#include "features/tone_detector.hpp"

#include <utility>

namespace earmark {
namespace {

// The tracker needs this many frames before a tone to see its onset, and after it for its offset.
constexpr std::size_t context_frame_count = 4;

std::size_t subtract_saturating(std::size_t a, std::size_t b) { return a - std::min(a, b); }

}  // namespace

// Frame n ends n + 1 hops into the stream, so that a clip needs no later samples.
ToneDetector::ToneDetector(std::size_t rate_hz, RowFormat clip_format)
    : clip_format_(clip_format),
      frame_length_(to_sample_count(tone_frame_duration, rate_hz) / 2 * 2),
      hop_length_(to_sample_count(ToneTracker::frame_hop, rate_hz)),
      samples_(frame_length_ - hop_length_),
      power_spectrum_(make_cosine_window(frame_length_, 0.5), frame_length_),
      probe_(rate_hz, hop_length_),
      tracker_(frame_length_ / 2 + 1),
      output_rows_(clip_format.column_count + tone_column_count) {}

FloatSpan ToneDetector::add_tone_columns(FloatSpan samples, FloatSpan clips,
                                         bool is_end_of_stream) {
  samples_.append(samples);
  output_rows_.clear();
  for_each_row(clips, clip_format_.column_count, [&](FloatSpan clip) {
    analyse_next_clip(is_end_of_stream && &clip.back() == &clips.back());
    const auto row = output_rows_.append_zero_rows();
    std::ranges::transform(states_, std::copy_n(clip.data(), clip.size() - 1, row.begin()),
                           [](ToneState state) { return static_cast<float>(state); });
    row.back() = get_row_energy(clip);
  });
  if (!clips.empty())
    samples_.discard_before(subtract_saturating(probed_frame_count_, context_frame_count) *
                            hop_length_);
  return output_rows_.get_values();
}

void ToneDetector::analyse_next_clip(bool is_last_clip) {
  std::shift_right(states_.begin(), states_.end(), 1);
  states_.front() = ToneState::none;
  std::size_t end_frame_index = std::min<std::size_t>(
      hops_to_duration(++clip_count_, clip_format_.hop) / ToneTracker::frame_hop,
      samples_.get_received_count() / hop_length_);
  if (is_last_clip && samples_.get_received_count() > 0) {
    // The silence that follows is the offset of a beep that ends with the stream.
    end_frame_index += context_frame_count + 2;
    samples_.pad_to(end_frame_index * hop_length_ + frame_length_);
  }
  while (probed_frame_count_ + 2 <= end_frame_index) {
    probe_next_frames();
    while (tracker_.get_frame_index() < probed_frame_count_ &&
           (tracker_.get_frame_index() < tracking_end_index_ || tracker_.is_active()))
      track_next_frames();
  }
  if (states_.front() == ToneState::none && tracker_.is_in_cadence())
    states_.front() = ToneState::pause;
}

void ToneDetector::probe_next_frames() {
  const std::size_t frame_index = std::exchange(probed_frame_count_, probed_frame_count_ + 2);
  if (!probe_.push_frame_pair(
          samples_.get_samples(frame_index * hop_length_, hop_length_ + frame_length_)))
    return;
  tracker_.skip_to(subtract_saturating(frame_index, context_frame_count));
  tracking_end_index_ = probed_frame_count_ + context_frame_count;
}

void ToneDetector::track_next_frames() {
  const std::size_t frame_index = tracker_.get_frame_index();
  for (const auto& result :
       power_spectrum_.compute_pair(get_frame(frame_index), get_frame(frame_index + 1))) {
    const ToneTracker::Update update = tracker_.push_spectrum(result.power);
    set_states(update.retracted_frames, ToneState::none);
    // A cadence that has ended does not include its last pause.
    for (auto state = states_.begin();
         !tracker_.is_in_cadence() && state != states_.end() && *state != ToneState::tone;)
      *state++ = ToneState::none;
    set_states(update.tone_frames, ToneState::tone);
  }
}

// A frame belongs to the clip that contains its centre.
void ToneDetector::set_states(ToneTracker::FrameRange frames, ToneState state) {
  if (frames.start == frames.end) return;
  const auto get_clip_age = [&](std::size_t frame_index) {
    const Duration centre =
        hops_to_duration(frame_index + 1, ToneTracker::frame_hop) - tone_frame_duration / 2;
    return subtract_saturating(clip_count_ - 1, std::max(centre, Duration{}) / clip_format_.hop);
  };
  // The clip before may have the first samples of the onset. Like a pause, it can join the tone.
  if (const std::size_t age = get_clip_age(subtract_saturating(frames.start, 2));
      age < states_.size() && states_[age] != ToneState::tone)
    states_[age] = std::min(state, ToneState::pause);
  for (std::size_t age = get_clip_age(frames.end - 1);
       age <= get_clip_age(frames.start) && age < states_.size(); ++age)
    states_[age] = state;
}

}  // namespace earmark
