// The registry of spectra: the stages that convert mono audio to frames of band values.
#include "spectrum/spectrum.hpp"

#include "base/algorithms.hpp"
#include "spectrum/denoising.hpp"

namespace earmark {

StageRegistry& get_spectrum_registry() {
  static StageRegistry registry{
      {"spectrum", ValueType::choice, "fft2", 0, 0, "The spectrum of each frame"},
      {get_denoise_parameter()}};
  return registry;
}

bool register_spectrum(SpectrumMethod method, const char* name, const char* help,
                       StageFactory factory, const ParameterSpecs& parameters) {
  return get_spectrum_registry().register_method(
      {name, help, parameters, factory, static_cast<int>(method)});
}

SettingsTable<SpectrumSettings> SpectrumSettings::make_table() {
  return {{&SpectrumSettings::method, get_spectrum_registry().get_selector()},
          &SpectrumSettings::fft};
}

const std::string& SpectrumSettings::get_method_name() const {
  return get_spectrum_registry().get_selector().find_choice(static_cast<int>(method)).name;
}

Columns make_band_columns(FloatSpan centres_hz, float gain_exponent) {
  return transform_to<Columns>(centres_hz, [&](float centre_hz) {
    return Column{fmt::format("{:.0f}Hz", centre_hz), gain_exponent, 0, centre_hz};
  });
}

}  // namespace earmark
