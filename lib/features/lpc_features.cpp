// Features derived from linear prediction (Pohjalainen 2007, sections 3.3.2 and 3.3.3).
#include <numbers>

#include "dsp/linear_prediction.hpp"
#include "features/frame_features.hpp"

namespace earmark {
namespace {

/// Calls `write_features(model, frame_energy, out)` with each frame's predictor.
template <typename FeatureWriter>
std::unique_ptr<Stage> make_lpc_feature_stage(const LpcSettings& lpc,
                                              const SpectrumSettings& spectrum,
                                              const RowType& input, Columns columns,
                                              FeatureWriter write_features) {
  return make_per_waveform_stage(
      spectrum, input, std::move(columns), [=](FloatSpan samples, std::span<float> out) {
        const DoubleVector autocorrelations = compute_autocorrelation(samples, lpc.order);
        write_features(LpcModel(autocorrelations), autocorrelations[0], out);
      });
}

Columns make_per_pole_columns(const std::string& name, const LpcSettings& lpc) {
  return make_numbered_columns({name}, lpc.order, 1);
}

template <bool is_reflection>
std::unique_ptr<Stage> make_coefficient_stage(const LpcSettings& lpc,
                                              const SpectrumSettings& spectrum,
                                              const RowType& input) {
  return make_lpc_feature_stage(
      lpc, spectrum, input, make_per_pole_columns(is_reflection ? "reflection" : "lpc", lpc),
      [](const LpcModel& model, double, auto out) {
        std::ranges::copy(is_reflection ? model.reflection_coefficients : model.coefficients,
                          out.begin());
      });
}

std::unique_ptr<Stage> make_lsf_stage(const LpcSettings& lpc, const SpectrumSettings& spectrum,
                                      const RowType& input) {
  const auto hz_per_radian =
      static_cast<float>(static_cast<double>(spectrum.fft.frames.rate_hz) / (2 * std::numbers::pi));
  return make_lpc_feature_stage(lpc, spectrum, input, make_per_pole_columns("lsf", lpc),
                                [=](const LpcModel& model, double, auto out) {
                                  model.compute_line_spectral_frequencies(out);
                                  for (float& angle : out) angle *= hz_per_radian;
                                });
}

std::unique_ptr<Stage> make_residual_stage(const LpcSettings& lpc, const SpectrumSettings& spectrum,
                                           const RowType& input) {
  return make_lpc_feature_stage(
      lpc, spectrum, input, {{"residual"}}, [](const LpcModel& model, double energy, auto out) {
        out[0] = static_cast<float>(model.residual_energy / (energy + 1e-20));  // eq. 3.23
      });
}

std::unique_ptr<Stage> make_lp_cepstrum_stage(const LpcSettings& lpc,
                                              const CepstrumSettings& cepstrum,
                                              const SpectrumSettings& spectrum,
                                              const RowType& input) {
  Columns columns = make_numbered_columns({"lpcc"}, cepstrum.coefficient_count);
  columns.front().log_gain_slope = 1;
  return make_lpc_feature_stage(
      lpc, spectrum, input, columns,
      [](const LpcModel& model, double, auto out) { model.compute_cepstrum(out); });
}

const bool is_registered =
    register_frame_feature(FrameFeature::lpc, "lpc", "Predictor coefficients",
                           make_stage<make_coefficient_stage<false>>,
                           describe_settings<LpcSettings>()) &&
    register_frame_feature(FrameFeature::reflection, "reflection", "Reflection coefficients",
                           make_stage<make_coefficient_stage<true>>,
                           describe_settings<LpcSettings>()) &&
    register_frame_feature(FrameFeature::lsf, "lsf", "Line spectral frequencies, in Hz",
                           make_stage<make_lsf_stage>, describe_settings<LpcSettings>()) &&
    register_frame_feature(FrameFeature::residual, "residual",
                           "Fraction of the energy that cannot be predicted",
                           make_stage<make_residual_stage>, describe_settings<LpcSettings>()) &&
    register_frame_feature(
        FrameFeature::lp_cepstrum, "lp-cepstrum", "Cepstrum of the predictor's spectrum",
        make_stage<make_lp_cepstrum_stage>,
        describe_settings<LpcSettings>() + describe_settings<CepstrumSettings>());

}  // namespace
}  // namespace earmark
