// The input of the sound event network.
#pragma once

#include "dsp/filter_bank.hpp"
#include "spectrum/fft_spectrum.hpp"

namespace earmark {

/// Every 10 ms of 16 kHz audio, gives ln(1 + power / floor) in mel bands from 40 to 7600 Hz. The
/// floor is the power of white noise at -80 dBFS, so digital silence gives 0. Stored event models
/// were trained on exactly these values.
class LogMelSpectrum final : public FftSpectrum {
 public:
  static constexpr std::size_t band_count = 64;
  static constexpr FftSettings fft_settings{.frame_seconds = 0.032};

  LogMelSpectrum();

 private:
  explicit LogMelSpectrum(FilterBank filter_bank);
  void compute_spectrum(FloatSpan power, std::span<float> spectrum) override;

  FilterBank filter_bank_;
};

}  // namespace earmark
