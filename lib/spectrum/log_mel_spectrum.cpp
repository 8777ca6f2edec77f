// The input of the sound event network.
#include "spectrum/log_mel_spectrum.hpp"

#include <cmath>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

/// White noise's variance times the sum of the squares of a Hann window of 512 samples.
constexpr float floor_power = 1e-8F * 192;

/// Equal steps of the mel scale, which is proportional to ln(700 + frequency in Hz).
AlignedFloatVector make_edges_hz() {
  constexpr double corner_hz = 700;
  constexpr double low_hz = 40;
  constexpr double high_hz = 7600;
  constexpr std::size_t edge_count = LogMelSpectrum::band_count + 2;
  return generate_values<AlignedFloatVector>(edge_count, [](std::size_t index) {
    const double ratio = std::pow((corner_hz + high_hz) / (corner_hz + low_hz),
                                  static_cast<double>(index) / (edge_count - 1));
    return static_cast<float>((corner_hz + low_hz) * ratio - corner_hz);
  });
}

}  // namespace

LogMelSpectrum::LogMelSpectrum()
    : LogMelSpectrum({make_edges_hz(), fft_settings.list_bin_frequencies_hz()}) {}

LogMelSpectrum::LogMelSpectrum(FilterBank filter_bank)
    : FftSpectrum(fft_settings, make_band_columns(filter_bank.get_centres_hz(), 0)),
      filter_bank_(std::move(filter_bank)) {}

void LogMelSpectrum::compute_spectrum(FloatSpan power, std::span<float> spectrum) {
  filter_bank_.apply(power, spectrum);
  for (float& value : spectrum) value = 1 + value * (1 / floor_power);
  simd::log(spectrum);
}

}  // namespace earmark
