// Finds line-up tone, beeps and call-progress tones in audio, and adds the result to its clips.
#pragma once

#include "base/stage.hpp"
#include "dsp/padded_sample_queue.hpp"
#include "dsp/power_spectrum.hpp"
#include "features/tone_probe.hpp"
#include "features/tone_state.hpp"
#include "features/tone_tracker.hpp"

namespace earmark {

/// Runs a ToneTracker on the frames around those that pass a ToneProbe. Needs no weights. Its
/// output does not depend on how the input is divided among calls.
class ToneDetector {
 public:
  ToneDetector(std::size_t rate_hz, RowFormat clip_format);

  /// Returns `clips` with `tone_column_count` columns inserted before the energy, valid until the
  /// next call. `samples` may run ahead of `clips`. A clip with no samples has no tone.
  /// `is_end_of_stream` says that the last of `clips` is the stream's last.
  FloatSpan add_tone_columns(FloatSpan samples, FloatSpan clips, bool is_end_of_stream = false);

 private:
  FloatSpan get_frame(std::size_t frame_index) const {
    return samples_.get_samples(frame_index * hop_length_, frame_length_);
  }
  void analyse_next_clip(bool is_last_clip);
  void probe_next_frames();
  void track_next_frames();
  void set_states(ToneTracker::FrameRange frames, ToneState state);

  RowFormat clip_format_;
  std::size_t frame_length_;
  std::size_t hop_length_;
  PaddedSampleQueue samples_;
  PowerSpectrum power_spectrum_;
  ToneProbe probe_;
  ToneTracker tracker_;
  std::size_t probed_frame_count_ = 0;
  std::size_t tracking_end_index_ = 0;  ///< the tracker gets at least the frames before this one
  std::size_t clip_count_ = 0;
  std::array<ToneState, tone_column_count> states_{};  ///< of the latest clips, the newest first
  RowBuffer output_rows_;
};

}  // namespace earmark
