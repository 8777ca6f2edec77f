// The fingerprint and embeddings that an index stores for similarity search (docs/index-format.md).
#include "search/audio_signature.hpp"

#include <numeric>
#include <random>

#include "dsp/simd.hpp"
#include "features/frame_features.hpp"

namespace earmark {
namespace {

using BandValues = SignatureExtractor::BandValues;

constexpr std::size_t class_count = 3;
constexpr std::size_t projection_size = 13;
constexpr std::size_t shape_feature_count =
    AudioSignature::embedding_size - class_count - projection_size;
constexpr std::size_t steps_per_block =
    SignatureExtractor::steps_per_subfingerprint * AudioSignature::subfingerprints_per_block;
constexpr std::size_t clips_per_block = 24;
// The summary's width in the first default network, for which the other features were weighted.
constexpr float reference_summary_width = 240;
// Columns of the `bands` spectrum, from 200 Hz to 4 kHz in about equal ratios. Telephones and
// codecs preserve that range.
constexpr std::array<std::size_t, SignatureExtractor::band_count + 1> band_edges{
    3, 4, 5, 7, 10, 13, 16, 20, 25, 31, 37, 43, 50, 56, 63, 69, 76};

float compute_band_mean(const BandValues& values) {
  return simd::sum(values) / SignatureExtractor::band_count;
}

/// The log of each power, after adding a floor 20 dB under `reference_power` that masks noise.
BandValues to_log_powers(BandValues power, float reference_power) {
  for (float& value : power) value += 0.01F * reference_power + 1e-9F;
  simd::log(power);
  return power;
}

}  // namespace

std::optional<BandValues> SignatureExtractor::BandDifferenceFilter::push(const BandValues& power) {
  std::ranges::transform(power_sum_, power, power_sum_.begin(), std::plus{});
  if (++step_count_ % steps_per_subfingerprint != 0) return {};
  const BandValues log_powers = to_log_powers(power_sum_, compute_band_mean(power_sum_));
  power_sum_ = {};
  const BandValues previous_log_powers =
      std::exchange(previous_log_powers_, log_powers).value_or(log_powers);
  BandValues differences;
  for (std::size_t band_index = 0, lower_index = band_count - 1; band_index < band_count;
       lower_index = band_index++)
    differences[band_index] = (log_powers[band_index] - previous_log_powers[band_index]) -
                              (log_powers[lower_index] - previous_log_powers[lower_index]);
  return differences;
}

void SignatureExtractor::check_model(const Model& model) {
  constexpr Duration clip_hop = Duration{AudioSignature::subfingerprint_duration} *
                                AudioSignature::subfingerprints_per_block / clips_per_block;
  const RowFormat format = model.get_clip_format();
  if (!uses_network(model.get_recipe()) || model.get_classes().size() != class_count ||
      !model.has_music_head() || format.hop != clip_hop || format.column_count <= 3)
    throw Error(
        "a signature requires a model with a network, {} classes, music.* tensors and clip-hop={}",
        class_count, to_seconds(clip_hop));
}

// A projection with random signs preserves the distances between the network's outputs (Johnson and
// Lindenstrauss). It omits the last two outputs, the log odds of speech, which are unbounded.
SignatureExtractor::SignatureExtractor(std::shared_ptr<const Model> model, bool keep_step_powers)
    : model_(std::move(model)),
      keep_step_powers_(keep_step_powers),
      spectrum_sum_(band_edges.back()),
      cosine_transform_(band_count, shape_feature_count - 1),
      shape_features_(shape_feature_count),
      clips_(model_->get_clip_format().column_count),
      projection_((clips_.get_column_count() - 3) * projection_size) {
  // The projection's variance must not grow with the summary's width.
  const float magnitude = 0.25F * std::sqrt(reference_summary_width /
                                            static_cast<float>(clips_.get_column_count() - 3));
  std::mt19937 generator(1);
  for (float& weight : projection_) weight = generator() % 2 == 0 ? magnitude : -magnitude;
}

void SignatureExtractor::push_spectra(FloatSpan rows, std::size_t column_count) {
  for_each_row(rows, column_count, [&](FloatSpan frame) {
    std::ranges::transform(spectrum_sum_, frame, spectrum_sum_.begin(), std::plus{});
    if (++frame_count_ % frames_per_step == 0) add_step();
  });
}

void SignatureExtractor::push_clips(FloatSpan rows) {
  clips_.append(rows);
  append_embeddings(false);
}

AudioSignature SignatureExtractor::finish_signature() {
  const bool is_first_block = signature_.embedding.empty() && shape_features_.is_empty();
  if (block_powers_.size() > (is_first_block ? 0 : steps_per_block / 2)) end_block();
  append_embeddings(true);
  return std::move(signature_);
}

void SignatureExtractor::add_step() {
  BandValues power;
  for (std::size_t band_index = 0; band_index < band_count; ++band_index)
    power[band_index] = std::reduce(&spectrum_sum_[band_edges[band_index]],
                                    spectrum_sum_.data() + band_edges[band_index + 1]);
  std::ranges::fill(spectrum_sum_, 0.0F);
  if (keep_step_powers_) step_powers_.push_back(power);

  if (const auto differences = difference_filter_.push(power))
    signature_.fingerprint.push_back(
        make_bit_mask(*differences, [](float difference) { return difference > 0; }));

  block_powers_.push_back(power);
  if (block_powers_.size() == steps_per_block) end_block();
}

// Computes the block's shape features: the cepstrum of the mean spectrum, the spectral flux, and
// the standard deviation of the log powers. The factors weight each against the projected features.
void SignatureExtractor::end_block() {
  const float mean_weight = 1 / static_cast<float>(block_powers_.size());
  BandValues mean_power{};
  for (const BandValues& power : block_powers_)
    simd::add_matrix_product({&mean_weight, 1}, power, mean_power);
  const float reference_power = compute_band_mean(mean_power);
  std::array<float, shape_feature_count - 1> cepstrum{};
  cosine_transform_.apply(to_log_powers(mean_power, reference_power / 10), cepstrum);

  BandValues mean_log_powers{};
  for (BandValues& step_values : block_powers_) {
    step_values = to_log_powers(step_values, reference_power);
    simd::add_matrix_product({&mean_weight, 1}, step_values, mean_log_powers);
  }
  float flux = 0;
  float squared_deviation_sum = 0;
  for (std::size_t i = 0; i < block_powers_.size(); ++i) {
    flux += simd::compute_squared_distance(block_powers_[i], block_powers_[i > 0 ? i - 1 : 0]);
    squared_deviation_sum += simd::compute_squared_distance(block_powers_[i], mean_log_powers);
  }
  const auto shape_features = shape_features_.append_zero_rows();
  std::transform(cepstrum.begin() + 1, cepstrum.end(), shape_features.begin(),
                 [](float c) { return 0.6F * c; });
  shape_features[shape_feature_count - 2] = 8 * std::sqrt(flux * mean_weight / band_count);
  shape_features[shape_feature_count - 1] =
      4 * std::sqrt(squared_deviation_sum * mean_weight / band_count);
  block_powers_.clear();
}

void SignatureExtractor::append_embeddings(bool is_draining) {
  while (!shape_features_.is_empty() &&
         (is_draining || clips_.get_row_count() >= clips_per_block)) {
    const std::size_t clip_count = std::min(clips_.get_row_count(), clips_per_block);
    const AlignedFloatVector mean_weights(
        clip_count, 1 / static_cast<float>(std::max<std::size_t>(clip_count, 1)));
    AlignedFloatVector mean_clip(clips_.get_column_count());
    simd::add_matrix_product(mean_weights, clips_.get_values(), mean_clip);
    std::array<float, AudioSignature::embedding_size> embedding{};
    simd::add_matrix_product(FloatSpan(mean_clip).first(mean_clip.size() - 3), projection_,
                             std::span(embedding).first(projection_size));
    const AlignedFloatVector class_probabilities = model_->predict(mean_clip).class_probabilities;
    for (std::size_t i = 0; i < class_count; ++i)
      embedding[projection_size + i] = 5 * class_probabilities[i];
    std::ranges::copy(shape_features_[0], embedding.end() - shape_feature_count);
    for (const float value : embedding)
      signature_.embedding.push_back(
          static_cast<std::int8_t>(std::lrint(std::clamp(8 * value, -127.0F, 127.0F))));
    shape_features_.remove_first_rows(1);
    clips_.remove_first_rows(clip_count);
  }
}

}  // namespace earmark
