// A cheap test for tones, which lets the tone detector skip most audio.
#pragma once

#include "dsp/power_spectrum.hpp"

namespace earmark {

/// Computes small spectra from every few samples, with no filter. Aliasing moves a sinusoid but
/// keeps its power, so a tone is still one or two peaks, and a voice or a note still has more.
class ToneProbe {
 public:
  /// `hop_length` is the number of samples from one frame to the next.
  ToneProbe(std::size_t rate_hz, std::size_t hop_length);

  /// Whether either of the next two frames may have a tone. `samples` ends with the second, and
  /// must be at least 48 ms longer than a hop.
  bool push_frame_pair(FloatSpan samples);

 private:
  bool push_spectrum(FloatSpan spectrum);

  std::size_t decimation_factor_;
  std::size_t frame_length_;  ///< in decimated samples
  AlignedFloatVector decimated_samples_;
  PowerSpectrum power_spectrum_;
  AlignedFloatVector residual_power_;
  std::array<std::size_t, 2> previous_peak_bins_{};
};

}  // namespace earmark
