// Feature extraction from audio with added noise, for augmentation and evaluation.
#include "model/noisy_extractor.hpp"

#include <cmath>

#include "base/algorithms.hpp"
#include "base/parse_number.hpp"
#include "base/text.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark {

std::vector<SnrDb> parse_snrs(const std::string& text) {
  return transform_to<std::vector<SnrDb>>(
      split_and_trim(text, ','), [](const std::string& item) -> SnrDb {
        if (item == "clean") return INFINITY;
        const SnrDb snr = parse_number<SnrDb>(item).value_or(NAN);
        if (std::abs(snr) <= 100) return snr;
        throw Error("the SNR {:?} is neither clean nor a number of dB from -100 to 100", item);
      });
}

std::string format_snr(SnrDb snr) { return std::isinf(snr) ? "clean" : fmt::format("{} dB", snr); }

NoisyExtractor::NoisyExtractor(const Settings& recipe, const Weights& weights,
                               const NoiseBank& noise_bank, const std::vector<SnrDb>& snrs,
                               std::size_t seed)
    : noise_bank_(noise_bank),
      seed_(seed << 32U),
      block_sample_count_(10 * get_sample_rate_hz(recipe)) {
  for (const SnrDb snr : snrs) {
    conditions_.push_back(
        {snr, FeatureExtractor(recipe, weights, FeatureKind::audio, FeatureKind::clips)});
    clips_.emplace_back(conditions_.back().extractor.get_format(FeatureKind::clips).column_count);
  }
}

void NoisyExtractor::push(FloatSpan samples) {
  pending_samples_.append(samples);
  for_each_row(pending_samples_.get_values(), block_sample_count_,
               [&](FloatSpan block) { process_block(block); });
  pending_samples_.remove_first_rows(pending_samples_.get_row_count() / block_sample_count_ *
                                     block_sample_count_);
}

std::vector<RowBuffer> NoisyExtractor::finish_clips() {
  process_block(pending_samples_.get_values());
  for (auto clips_iterator = clips_.begin(); auto& [snr, extractor] : conditions_) {
    extractor.drain();
    clips_iterator++->append(extractor.get_output(FeatureKind::clips));
  }
  return std::move(clips_);
}

void NoisyExtractor::process_block(FloatSpan block) {
  for (auto clips_iterator = clips_.begin(); auto& [snr, extractor] : conditions_) {
    extractor.push(std::isinf(snr) ? block : noise_bank_.mix_noise(block, snr, seed_++));
    clips_iterator++->append(extractor.get_output(FeatureKind::clips));
  }
}

}  // namespace earmark
