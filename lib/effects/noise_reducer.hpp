// Noise reduction by spectral subtraction or the Wiener filter (Pohjalainen 2007, section 3.2).
#pragma once

#include <vector>

#include "base/settings_table.hpp"
#include "dsp/audio_format.hpp"
#include "dsp/fft.hpp"
#include "dsp/noise_tracker.hpp"
#include "effects/channel_linker.hpp"

namespace earmark {

enum class GainRule { wiener = 0, power = 1, magnitude = 2 };

struct NoiseReducerSettings {
  GainRule method = GainRule::wiener;
  double floor_db = -15;
  double over_subtraction = 1.5;
  Duration delay = std::chrono::milliseconds{8};

  static SettingsTable<NoiseReducerSettings> make_table();
};

/// Each channel has its own noise estimate, and ChannelLinker gives those that hold one scene the
/// same gains. A long analysis window ends in a short synthesis window, so the bands are narrow but
/// the delay is short (Mauler and Martin 2007).
class NoiseReducer {
 public:
  NoiseReducer(const AudioFormat& format, const NoiseReducerSettings& settings);
  /// Applies all members except `delay`.
  void update_settings(const NoiseReducerSettings& settings);
  void set_voice_activity(NoiseTracker::VoiceActivity voice_activity) {
    voice_activity_ = voice_activity;
  }

  /// Output frame n corresponds to input frame n, but is appended this many input frames later.
  std::size_t get_delay_frames() const { return 2 * hop_length_ - 1; }
  /// `samples` must be finite and interleaved. `output` gets one row for each frame.
  void push(FloatSpan samples, RowBuffer& output);
  void drain(RowBuffer& output);

 private:
  void compute_spectra();
  void update_snr(std::size_t channel, FloatSpan power, float silence_threshold);
  void compute_gains(std::size_t channel);
  void filter_pair(std::size_t pair_index);
  void synthesise_hop();

  AudioFormat format_;
  std::size_t hop_length_;
  std::size_t fft_size_;
  GainRule gain_rule_ = GainRule::wiener;
  float gain_floor_ = 0;
  float over_subtraction_ = 1;
  NoiseTracker::VoiceActivity voice_activity_ = NoiseTracker::VoiceActivity::unknown;

  /// Both windows hold each weight twice, for the real and the imaginary part.
  AlignedFloatVector analysis_window_;
  AlignedFloatVector synthesis_window_;
  Fft forward_fft_;
  Fft inverse_fft_;
  /// These three have one row of complex values for each pair of channels.
  RowBuffer input_history_;
  RowBuffer spectra_;
  RowBuffer overlap_;
  std::size_t hop_position_ = 0;  ///< the number of frames in the incomplete hop
  AlignedFloatVector left_power_;
  AlignedFloatVector right_power_;
  std::vector<ChannelSnr> channels_;
  ChannelLinker channel_linker_;
  RowBuffer gains_;  ///< a row for each channel
  RowBuffer output_queue_;
  std::size_t input_frame_count_ = 0;
};

}  // namespace earmark
