// Features that sum a spectrum's power over bands (Pohjalainen 2007, chapters 2 and 3).
#include <cmath>
#include <functional>
#include <numbers>

#include "base/algorithms.hpp"
#include "base/parse_number.hpp"
#include "dsp/cosine_transform.hpp"
#include "dsp/linear_prediction.hpp"
#include "dsp/linear_transform.hpp"
#include "dsp/simd.hpp"
#include "features/frame_features.hpp"

namespace earmark {
namespace {

/// Weighted sums of the squares of a spectrum's magnitudes.
class PowerFilterBank {
 public:
  /// `weight(frequency_hz, band_index)` returns the weight of an input bin in an output band.
  template <typename WeightFunction>
  PowerFilterBank(const RowType& input, std::size_t band_count, const WeightFunction& weight)
      : bin_powers_(MagnitudeSpectrum(input).get_frequencies_hz()),
        transform_(bin_powers_.size(), band_count,
                   [&](std::size_t bin_index, std::size_t band_index) {
                     return weight(bin_powers_[bin_index], band_index);
                   }) {}

  std::span<float> apply(FloatSpan magnitudes) {
    std::ranges::transform(magnitudes, magnitudes, bin_powers_.begin(), std::multiplies{});
    return transform_.apply(bin_powers_);
  }

 private:
  AlignedFloatVector bin_powers_;  ///< During construction, it holds the bins' frequencies.
  LinearTransform transform_;
};

void raise_to_power(std::span<float> x, float exponent) {
  for (float& value : x) value = std::max(value, 1e-20F);
  simd::log(x);
  for (float& value : x) value *= exponent;
  simd::exp(x);
}

double hz_to_bark(double frequency_hz) { return 6 * std::asinh(frequency_hz / 600); }

struct BandSettings {
  std::string edge_list = "0,500,1000,2000,4000,8000";

  static SettingsTable<BandSettings> make_table() {
    return {{"band-edges", &BandSettings::edge_list,
             "Edges of the bands of band-energies and band-ratios, in Hz"}};
  }
};

DoubleVector parse_band_edges(const std::string& edge_list) {
  auto edges_hz = transform_to<DoubleVector>(
      split_and_trim(edge_list, ','),
      [](const std::string& item) { return parse_number<double>(item).value_or(NAN); });
  const bool is_increasing =
      std::ranges::adjacent_find(edges_hz, std::not_fn(std::less{})) == edges_hz.end();
  if (edges_hz.size() < 2 || edges_hz.size() > 129 || !is_increasing || edges_hz.front() <= -1) {
    throw Error("band-edges is {:?}, expected 2 to 129 increasing frequencies, such as 0,1000,4000",
                edge_list);
  }
  return edges_hz;
}

template <bool is_ratio>
std::unique_ptr<Stage> make_band_energy_stage(const BandSettings& settings, const RowType& input) {
  const DoubleVector edges_hz = parse_band_edges(settings.edge_list);
  Columns columns;
  for (std::size_t i = 1; i < edges_hz.size(); ++i) {
    columns.push_back(
        {fmt::format("{}-{}-{}Hz", is_ratio ? "ratio" : "energy", edges_hz[i - 1], edges_hz[i]),
         is_ratio ? 0 : 2 * MagnitudeSpectrum(input).get_gain_exponent()});
  }
  PowerFilterBank filter_bank(
      input, columns.size(), [&](double frequency_hz, std::size_t band_index) {
        return frequency_hz >= edges_hz[band_index] && frequency_hz < edges_hz[band_index + 1];
      });
  return make_per_spectrum_stage(
      input, columns, [=](FloatSpan magnitudes, std::span<float> out) mutable {
        const float scale = is_ratio ? 1 / (simd::dot(magnitudes, magnitudes) + 1e-20F) : 1;
        std::ranges::transform(filter_bank.apply(magnitudes), out.begin(),
                               [=](float energy) { return scale * energy; });
      });
}

// The fraction of the power from 110 Hz to 5 kHz in each of the 12 pitch classes (section 3.7).
std::unique_ptr<Stage> make_chroma_stage(const RowType& input) {
  const auto columns =
      transform_to<Columns>(split_and_trim("C,C#,D,D#,E,F,F#,G,G#,A,A#,B", ','),
                            [](const std::string& name) { return Column{"chroma-" + name}; });
  PowerFilterBank filter_bank(input, 12, [](double frequency_hz, std::size_t pitch_class) {
    return frequency_hz >= 110 && frequency_hz < 5000 &&
           static_cast<std::size_t>(std::lround(69 + 12 * std::log2(frequency_hz / 440))) % 12 ==
               pitch_class;
  });
  return make_per_spectrum_stage(
      input, columns, [=](FloatSpan magnitudes, std::span<float> out) mutable {
        const FloatSpan powers = filter_bank.apply(magnitudes);
        std::ranges::transform(powers, out.begin(),
                               [total_power = simd::sum(powers) + 1e-20F](float power) {
                                 return power / total_power;
                               });
      });
}

// Eq. 2.10 to 2.12, in bands of 0.5 Bark, with the upper slope of masking fixed at its value for
// 60 dB. A full-scale sine is assumed to be 100 dB SPL, so a 1 kHz sine at -60 dB is 1 sone.
std::unique_ptr<Stage> make_loudness_stage(const SpectrumSettings& spectrum, const RowType& input) {
  require_fft_bins(spectrum, "loudness");
  constexpr std::size_t band_count = 48;
  constexpr float exponent = 0.23F;
  const auto compute_spreading = [](double frequency_hz, std::size_t band_index) {
    const double offset_bark =
        (static_cast<double>(band_index) + 0.5) / 2 - hz_to_bark(frequency_hz);
    return std::pow(10, std::max(offset_bark < 0 ? 2.7 * offset_bark : -1.2 * offset_bark, -12.0));
  };
  const AlignedFloatVector window = spectrum.fft.make_window();
  const double reference_power =
      static_cast<double>(spectrum.fft.fft_size) * simd::dot(window, window) * 1e-6 / 4;
  const double reference_loudness = sum_terms(band_count, [&](std::size_t band_index) {
    return std::pow(reference_power * compute_spreading(1000, band_index), exponent);
  });
  return make_per_spectrum_stage(
      input, {{"loudness", 2 * exponent}},
      [=, excitation_filter_bank = PowerFilterBank(input, band_count, compute_spreading)](
          FloatSpan magnitudes, std::span<float> out) mutable {
        const auto specific_loudness = excitation_filter_bank.apply(magnitudes);
        raise_to_power(specific_loudness, exponent);
        out[0] = static_cast<float>(simd::sum(specific_loudness) / reference_loudness);
      });
}

/// The critical-band curve of Hermansky (1990), at `offset_bark` above the band's centre.
double compute_critical_band_weight(double offset_bark) {
  return offset_bark < -2.5 || offset_bark > 1.3
             ? 0
             : std::pow(10, std::min({0.0, offset_bark + 0.5, -2.5 * (offset_bark - 0.5)}));
}

/// The equal-loudness curve of Hermansky (1990).
double compute_equal_loudness_weight(double frequency_hz) {
  const double w2 = std::pow(2 * std::numbers::pi * frequency_hz, 2);
  return (w2 + 56.8e6) * w2 * w2 / (std::pow(w2 + 6.3e6, 2) * (w2 + 0.38e9));
}

// Perceptual linear prediction (section 3.4.3): an all-pole model of the cube root of the power in
// critical bands.
std::unique_ptr<Stage> make_plp_stage(const LpcSettings& lpc, const CepstrumSettings& cepstrum,
                                      const SpectrumSettings& spectrum, const RowType& input) {
  require_fft_bins(spectrum, "plp");
  const double nyquist_bark = hz_to_bark(static_cast<double>(spectrum.fft.frames.rate_hz) / 2);
  const auto last_band_index = static_cast<std::size_t>(std::ceil(nyquist_bark));
  if (lpc.order >= last_band_index) {
    throw Error("order={} exceeds the maximum of {} for feature plp at rate={}", lpc.order,
                last_band_index - 1, spectrum.fft.frames.rate_hz);
  }
  PowerFilterBank filter_bank(
      input, last_band_index + 1, [&](double frequency_hz, std::size_t band_index) {
        // Half of the first and last bands would be outside the spectrum, so they duplicate
        // their neighbours.
        const double centre_bark =
            nyquist_bark *
            static_cast<double>(std::clamp<std::size_t>(band_index, 1, last_band_index - 1)) /
            static_cast<double>(last_band_index);
        return compute_critical_band_weight(hz_to_bark(frequency_hz) - centre_bark) *
               compute_equal_loudness_weight(600 * std::sinh(centre_bark / 6));
      });
  const RowBuffer inverse_dft = make_even_idft_basis(last_band_index + 1, lpc.order + 1);
  Columns columns = make_numbered_columns({"plp"}, cepstrum.coefficient_count);
  columns.front().log_gain_slope = 1.0F / 3;
  return make_per_spectrum_stage(
      input, columns, [=](FloatSpan magnitudes, std::span<float> out) mutable {
        const auto band_loudness = filter_bank.apply(magnitudes);
        raise_to_power(band_loudness, 1.0F / 3);
        const auto autocorrelations = generate_values<DoubleVector>(
            inverse_dft.get_row_count(),
            [&](std::size_t lag) { return simd::dot(inverse_dft[lag], band_loudness); });
        LpcModel(autocorrelations).compute_cepstrum(out);
      });
}

const bool is_registered =
    register_frame_feature(FrameFeature::band_energies, "band-energies", "Power in each band",
                           make_stage<make_band_energy_stage<false>>,
                           describe_settings<BandSettings>()) &&
    register_frame_feature(
        FrameFeature::band_ratios, "band-ratios", "Fraction of the power in each band",
        make_stage<make_band_energy_stage<true>>, describe_settings<BandSettings>()) &&
    register_frame_feature(FrameFeature::chroma, "chroma",
                           "Fraction of the power in each pitch class",
                           make_stage<make_chroma_stage>) &&
    register_frame_feature(FrameFeature::loudness, "loudness", "Loudness, in sones",
                           make_stage<make_loudness_stage>) &&
    register_frame_feature(
        FrameFeature::plp, "plp", "Cepstrum of perceptual linear prediction",
        make_stage<make_plp_stage>,
        describe_settings<LpcSettings>() + describe_settings<CepstrumSettings>());

}  // namespace
}  // namespace earmark
