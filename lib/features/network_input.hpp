// The input features of the default model's network.
#pragma once

#include <array>

#include "base/row_buffer.hpp"
#include "base/settings.hpp"

namespace earmark {

/// Computes one row of features for each pair of frames (one step) of spectrum=bands. No feature
/// depends on the level, and few on the pitch or the transmission channel, so the network need not
/// learn those invariances. Stored networks were trained on exactly these values, so new features
/// can only be appended.
class NetworkInput {
 public:
  /// The spectrum has 100 bands. The top 4 are ignored, as they vary between resamplers and codecs.
  static constexpr std::size_t band_count = 96;
  static constexpr std::size_t feature_count = 198;
  /// The network of the first release takes only this many.
  static constexpr std::size_t first_release_feature_count = 166;

  static Settings get_spectrum_settings() {
    return {{"spectrum", "bands"}, {"rate", 16000.0},  {"frame-length", 0.032}, {"frame-hop", 0.01},
            {"fft-size", 512.0},   {"window", "hann"}, {"pre-emphasis", 0.0}};
  }

  /// The result is valid until the next call.
  FloatSpan extract_features(FloatSpan first_frame, FloatSpan second_frame);

 private:
  static constexpr std::size_t group_count = band_count / 16;

  static constexpr std::size_t history_length = 33;
  template <std::size_t n>
  using Array = std::array<float, n>;
  using OutputIterator = Array<feature_count>::iterator;

  /// The log power at each resolution, in one array so that one simd::log() call computes all.
  struct LogPowers {
    alignas(64) Array<32 + 8 + 8 + band_count + 3> values;
    std::span<float, 32> get_coarse_bands() { return std::span(values).subspan<0, 32>(); }
    std::span<float, 8> get_first_frame_bands() { return std::span(values).subspan<32, 8>(); }
    std::span<float, 8> get_second_frame_bands() { return std::span(values).subspan<40, 8>(); }
    std::span<float, band_count> get_fine_bands() {
      return std::span(values).subspan<48, band_count>();
    }
  };

  void compute_features(FloatSpan first_frame, FloatSpan second_frame);
  void compute_log_powers(FloatSpan first_frame, FloatSpan second_frame);
  OutputIterator write_envelope_features(OutputIterator out);
  OutputIterator write_dynamics_features(OutputIterator out);
  OutputIterator write_fine_structure_features(OutputIterator out);
  void write_snr_features(OutputIterator out);
  void compute_fine_structure(float* spectral_fine_structure);
  /// Returns the energy of the stationary component in each group of 16 bands.
  Array<group_count> remove_stationary_component(float* spectral_fine_structure);

  std::size_t step_index_ = 0;
  LogPowers log_powers_{};
  Array<32> mean_log_powers_{};
  Array<32> smoothed_log_powers_{};
  Array<32> log_noise_floors_{};
  Array<4> running_max_{};
  Array<4> running_min_{};
  alignas(64) Array<band_count> stationary_component_{};
  /// A ring buffer of rows of `band_count` values, with 16 zeros before and after each row.
  alignas(64) Array<16 + (band_count + 16) * history_length> fine_structure_history_{};
  Array<feature_count> features_{};
};

}  // namespace earmark
