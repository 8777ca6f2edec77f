// The fingerprint and embeddings that an index stores for similarity search (docs/index-format.md).
// Stored indexes hold exactly these values: a change needs a new format version.
#pragma once

#include <array>
#include <cstdint>

#include "dsp/cosine_transform.hpp"
#include "model/model.hpp"

namespace earmark {

struct AudioSignature {
  static constexpr std::chrono::milliseconds subfingerprint_duration{240};
  static constexpr std::size_t subfingerprints_per_block = 20;
  static constexpr std::size_t embedding_size = 24;

  /// One subfingerprint for each 240 ms. Bit b is set if band b's log power rose more than that of
  /// the band below. It identifies a specific recording (Haitsma and Kalker 2002).
  std::vector<std::uint16_t> fingerprint;
  /// `embedding_size` values for each block. Sounds of the same kind have nearby embeddings.
  std::vector<std::int8_t> embedding;
};

/// Computes an AudioSignature from a default model's features. Spectrum frames are summed into
/// steps, steps into subfingerprints, and those are grouped into blocks.
class SignatureExtractor {
 public:
  static constexpr std::size_t band_count = 16;
  static constexpr std::size_t frames_per_step = 4;
  static constexpr std::size_t steps_per_subfingerprint = 6;
  using BandValues = std::array<float, band_count>;

  template <typename Predicate>
  static std::uint16_t make_bit_mask(const BandValues& values, const Predicate& predicate) {
    std::uint16_t bits = 0;
    for (std::size_t band_index = 0; band_index < band_count; ++band_index)
      bits |= predicate(values[band_index]) ? 1U << band_index : 0;
    return bits;
  }

  /// Converts band powers into the differences over time and band whose signs are a subfingerprint.
  class BandDifferenceFilter {
   public:
    /// Takes one step. Null unless it completes a subfingerprint. The first result is all zeros.
    std::optional<BandValues> push(const BandValues& power);

   private:
    BandValues power_sum_{};
    std::size_t step_count_ = 0;
    std::optional<BandValues> previous_log_powers_;
  };

  /// Throws unless `model` is like a default model, of this release or another.
  static void check_model(const Model& model);

  /// With `keep_step_powers`, memory grows with the audio.
  explicit SignatureExtractor(std::shared_ptr<const Model> model, bool keep_step_powers = false);
  /// These take the FeatureKind::spectrum and FeatureKind::clips rows of the model's recipe.
  void push_spectra(FloatSpan rows, std::size_t column_count);
  void push_clips(FloatSpan rows);
  AudioSignature finish_signature();
  const std::vector<BandValues>& get_step_powers() const { return step_powers_; }

 private:
  void add_step();
  void end_block();
  void append_embeddings(bool is_draining);

  std::shared_ptr<const Model> model_;
  bool keep_step_powers_;
  AlignedFloatVector spectrum_sum_;
  std::size_t frame_count_ = 0;
  std::vector<BandValues> step_powers_;
  BandDifferenceFilter difference_filter_;
  std::vector<BandValues> block_powers_;  ///< the current block's steps
  CosineTransform cosine_transform_;
  RowBuffer shape_features_;  ///< of the blocks that wait for their clips
  RowBuffer clips_;
  AlignedFloatVector projection_;
  AudioSignature signature_;
};

}  // namespace earmark
