// The registry of frame features, which convert spectrum frames to feature frames, and the helpers
// that their implementations share.
#pragma once

#include <algorithm>
#include <functional>

#include "spectrum/spectrum.hpp"

namespace earmark {

enum class FrameFeature {
  autocorrelation = 0,
  band_energies = 1,
  band_ratios = 2,
  bandwidth = 3,
  centroid = 4,
  cepstrum = 5,
  chroma = 6,
  dct = 7,
  energy = 8,
  flatness = 9,
  flux = 10,
  gradient_index = 11,
  likelihood_ratio = 12,
  log_energy = 13,
  loudness = 14,
  lp_cepstrum = 15,
  lpc = 16,
  lsf = 17,
  mfcc = 18,
  network = 19,
  pitch = 20,
  plp = 21,
  reflection = 22,
  residual = 23,
  rolloff = 24,
  sums = 25,
  zcr = 26,
};

/// A recipe's `features` lists one or more of these methods.
StageRegistry& get_frame_feature_registry();

/// Adds a method to the registry. The result is for initialising a static variable.
bool register_frame_feature(FrameFeature feature, const char* name, const char* help,
                            StageFactory factory, const ParameterSpecs& parameters = {});

/// Runs the recipe's features in parallel, at the longest of their hops, and then its trajectory
/// filters.
std::unique_ptr<Stage> make_frame_stage(const Settings& recipe, const RowType& spectrum,
                                        const Weights& weights);

bool uses_frame_feature(const Settings& recipe, FrameFeature feature);
/// Whether `recipe` has a feature that register_network() added, and so needs weights.
bool uses_network(const Settings& recipe);
/// The SHA-256 of the network's tensors among a model's `weights`. Models that were trained on the
/// same network share it.
inline std::string compute_network_hash(const Weights& weights) {
  return (weights / get_frame_feature_registry().get_key()).compute_hash();
}

/// Returns `recipe` with a setting that makes a network compute only its summary columns, in
/// batches of `batch_duration`. Its head's columns are then 0. This saves 40% of the default
/// network's time. The setting is for running a model, and is never stored.
Settings enable_summaries_only(Settings recipe, Duration batch_duration);

/// The setting that the DCT and the cepstra share.
struct CepstrumSettings {
  std::size_t coefficient_count = 13;

  static SettingsTable<CepstrumSettings> make_table();
};

/// The setting that the features based on linear prediction or autocorrelation share.
struct LpcSettings {
  std::size_t order = 12;

  static SettingsTable<LpcSettings> make_table();
};

/// Reads the bands of a spectrum as magnitudes, taking square roots if they are powers.
class MagnitudeSpectrum {
 public:
  explicit MagnitudeSpectrum(const RowType& spectrum);

  const AlignedFloatVector& get_frequencies_hz() const { return frequencies_hz_; }
  std::size_t get_band_count() const { return frequencies_hz_.size(); }
  /// The Column::gain_exponent of the magnitudes.
  float get_gain_exponent() const { return std::min(input_gain_exponent_, 1.0F); }
  /// The result is valid until the next call.
  FloatSpan compute_magnitudes(FloatSpan frame);

 private:
  AlignedFloatVector frequencies_hz_;
  float input_gain_exponent_;
  AlignedFloatVector magnitudes_;
};

/// Computes one frame's `features`, which are initially 0.
using FrameFeatureFunction = std::function<void(FloatSpan frame, std::span<float> features)>;

/// Returns a stage with no latency that calls `compute_features` with each input row.
std::unique_ptr<Stage> make_per_frame_stage(const RowType& input, Columns columns,
                                            FrameFeatureFunction compute_features);

/// Like make_per_frame_stage(), but `compute_features` receives the magnitudes of the bands.
std::unique_ptr<Stage> make_per_spectrum_stage(const RowType& input, Columns columns,
                                               FrameFeatureFunction compute_features);

/// Like make_per_frame_stage(), but `compute_features` receives the frame's samples, multiplied by
/// the window if `is_windowed`. Throws unless spectrum=waveform.
std::unique_ptr<Stage> make_per_waveform_stage(const SpectrumSettings& spectrum,
                                               const RowType& input, Columns columns,
                                               FrameFeatureFunction compute_features,
                                               bool is_windowed = true);

/// Throws unless `spectrum` outputs every FFT bin.
void require_fft_bins(const SpectrumSettings& spectrum, const std::string& feature_name);

}  // namespace earmark
