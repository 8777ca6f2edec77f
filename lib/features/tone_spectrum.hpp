// Measures the sinusoids in a power spectrum of 64 ms, for the tone detector.
#pragma once

#include <chrono>
#include <optional>

#include "base/row_buffer.hpp"

namespace earmark {

/// The functions here take power spectra of frames of this length, with a Hann window.
constexpr std::chrono::milliseconds tone_frame_duration{64};

/// Signalling tones have standard frequencies, which musical notes rarely match.
enum class ToneKind { other, call_progress, dtmf, standard_single };

/// The one or two sinusoids that have most of a spectrum's power. Components under about 60 Hz
/// apart count as one, at their mean frequency.
struct TonePeaks {
  float low_hz = 0;
  float high_hz = 0;  ///< equal to `low_hz` for a single sinusoid
  float power = 0;
  float residual_power = 0;  ///< of the rest of the spectrum
  float bandwidth_hz = 0;    ///< the standard deviation of the stronger peak

  /// Null unless the peaks have most of the power, and are in the frequency range of tones.
  static std::optional<TonePeaks> find_peaks(FloatSpan spectrum);

  bool matches_frequencies(const TonePeaks& other, float tolerance_hz) const;
  ToneKind get_kind() const;
  /// The power of another spectrum at these frequencies.
  float measure_power(FloatSpan spectrum) const;
  /// Whether `spectrum`, the sum of `frame_count` frames with these peaks, has only broadband noise
  /// besides them. A musical note or a voice has harmonics.
  bool is_pure(FloatSpan spectrum, std::size_t frame_count) const;
};

/// Excludes the frequencies of mains hum's first partials, and those below.
float sum_audible_power(FloatSpan spectrum);

}  // namespace earmark
