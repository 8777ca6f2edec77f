// The C interface through which the training scripts compute the networks' input features. It is
// not installed.
#include <algorithm>

#include "features/network_input.hpp"
#include "spectrum/log_mel_spectrum.hpp"

using namespace earmark;

extern "C" {

[[gnu::visibility("default")]] std::size_t earmark_get_feature_count() {
  return NetworkInput::feature_count;
}

/// Writes one row to `output_rows` for each pair of frames of the 16 kHz `samples`, and returns the
/// number of rows.
[[gnu::visibility("default")]] std::size_t earmark_extract_features(const float* samples,
                                                                    std::size_t sample_count,
                                                                    double frame_seconds,
                                                                    double fft_size,
                                                                    float* output_rows) {
  const Settings settings = get_spectrum_registry().resolve_settings(
      {{"spectrum", "bands"}, {"frame-length", frame_seconds}, {"fft-size", fft_size}});
  const auto spectrum_stage =
      get_spectrum_registry().find_method(settings).factory(settings, {}, Weights{});
  RowBuffer frames(spectrum_stage->get_output_type().get_format().column_count);
  spectrum_stage->push({samples, sample_count}, frames);
  spectrum_stage->drain(frames);
  NetworkInput network_input;
  for (std::size_t step_index = 0; step_index < frames.get_row_count() / 2; ++step_index) {
    output_rows = std::ranges::copy(network_input.extract_features(frames[2 * step_index],
                                                                   frames[2 * step_index + 1]),
                                    output_rows)
                      .out;
  }
  return frames.get_row_count() / 2;
}

/// Writes the centre frequency of each band of LogMelSpectrum, and returns the number of bands.
[[gnu::visibility("default")]] std::size_t earmark_get_mel_centres(float* centres_hz) {
  std::ranges::transform(LogMelSpectrum().get_output_type().columns, centres_hz,
                         &Column::centre_hz);
  return LogMelSpectrum::band_count;
}

/// Writes one row of LogMelSpectrum for each started 10 ms of the 16 kHz `samples`.
[[gnu::visibility("default")]] void earmark_extract_log_mel(const float* samples,
                                                            std::size_t sample_count,
                                                            float* output_rows) {
  LogMelSpectrum spectrum;
  RowBuffer frames(spectrum.get_output_type().get_format().column_count);
  spectrum.push({samples, sample_count}, frames);
  spectrum.drain(frames);
  for_each_row(frames.get_values(), frames.get_column_count(), [&](FloatSpan frame) {
    output_rows = std::ranges::copy(get_row_features(frame), output_rows).out;
  });
}
}
