// The magnitude of each bin of the FFT: the conventional spectrum of Chu 2008, section 6.2.2.
// spectrum=waveform appends the frame's samples, minus their mean, for the time-domain features.
#include "base/algorithms.hpp"
#include "dsp/simd.hpp"
#include "spectrum/fft_spectrum.hpp"

namespace earmark {
namespace {

template <bool includes_samples>
class LinearSpectrum : public FftSpectrum {
 public:
  explicit LinearSpectrum(const FftSettings& settings)
      : FftSpectrum(settings, make_band_columns(settings.list_bin_frequencies_hz(), 1)) {
    append_values(
        output_type_.columns,
        make_numbered_columns({"sample", 1}, includes_samples ? settings.get_frame_length() : 0));
  }

 private:
  void compute_spectrum(FloatSpan power, std::span<float> spectrum) override {
    std::ranges::copy(power, spectrum.begin());
    simd::sqrt(spectrum.first(power.size()));
  }

  void process_frame_samples(FloatSpan frame, float mean, std::span<float> spectrum) override {
    if (!includes_samples) return;
    std::ranges::transform(frame, spectrum.last(frame.size()).begin(),
                           [=](float x) { return x - mean; });
  }
};

const bool is_registered =
    register_spectrum(SpectrumMethod::linear, "linear", "Magnitude of each FFT bin",
                      make_stage<LinearSpectrum<false>, FftSettings>,
                      describe_settings<FftSettings>()) &&
    register_spectrum(
        SpectrumMethod::waveform, "waveform", "Magnitude of each FFT bin, then the frame's samples",
        make_stage<LinearSpectrum<true>, FftSettings>, describe_settings<FftSettings>());

}  // namespace
}  // namespace earmark
