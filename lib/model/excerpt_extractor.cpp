// Feature extraction from the planned excerpts of a recording, each as a stream of its own.
#include "model/excerpt_extractor.hpp"

#include "features/pooling.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark {

ExcerptExtractor::ExcerptExtractor(const ExcerptPlan& plan, const Settings& recipe,
                                   const Weights& weights, const NoiseBank& noise_bank,
                                   const std::vector<SnrDb>& snrs, std::size_t seed)
    : pending_excerpts_(plan),
      recipe_(recipe),
      weights_(weights),
      noise_bank_(noise_bank),
      snrs_(snrs),
      seed_(seed),
      rate_hz_(get_sample_rate_hz(recipe)) {
  if (plan.empty()) whole_recording_extractor_.emplace(make_extractor());
}

void ExcerptExtractor::push(FloatSpan samples) {
  if (whole_recording_extractor_) return whole_recording_extractor_->push(samples);
  if (pending_excerpts_.empty()) return;
  samples_.append(samples);
  extract_excerpts(false);
}

std::vector<ExcerptClips> ExcerptExtractor::finish_clips() {
  if (whole_recording_extractor_) clips_.push_back({whole_recording_extractor_->finish_clips()});
  extract_excerpts(true);
  return std::move(clips_);
}

// Recordings have consecutive seeds, so a large step keeps the streams' noise distinct.
NoisyExtractor ExcerptExtractor::make_extractor() {
  constexpr std::size_t seed_step = 1'000'003;
  return {recipe_, weights_, noise_bank_, snrs_, std::exchange(seed_, seed_ + seed_step)};
}

void ExcerptExtractor::extract_excerpts(bool is_draining) {
  for (; !pending_excerpts_.empty(); pending_excerpts_ = pending_excerpts_.subspan(1)) {
    const Excerpt& excerpt = pending_excerpts_.front();
    const std::size_t skipped_count = std::min(
        to_sample_count(excerpt.start, rate_hz_) - dropped_sample_count_, samples_.get_row_count());
    samples_.remove_first_rows(skipped_count);
    dropped_sample_count_ += skipped_count;
    const std::size_t sample_count = to_sample_count(excerpt.duration, rate_hz_);
    if (samples_.is_empty() || (samples_.get_row_count() < sample_count && !is_draining)) return;
    const FloatSpan samples =
        samples_.get_values().first(std::min(sample_count, samples_.get_row_count()));
    NoisyExtractor extractor = make_extractor();
    extractor.push(samples);
    clips_.push_back({extractor.finish_clips(), excerpt.start, excerpt.duration});
    if (!excerpt.repetition_indices.empty() && !samples.empty())
      extract_repetitions(excerpt, samples);
  }
}

void ExcerptExtractor::extract_repetitions(const Excerpt& excerpt, FloatSpan samples) {
  const Duration hop = get_clip_hop(recipe_);
  const Duration period = from_samples(std::ssize(samples), static_cast<std::int64_t>(rate_hz_));
  const std::size_t clip_count = duration_to_hops_ceil(period, hop);
  const auto get_first_clip_index = [&](std::size_t repetition_index) {
    return duration_to_hops_ceil(hops_to_duration(repetition_index, period), hop);
  };
  const std::size_t end_clip_index =
      get_first_clip_index(excerpt.repetition_indices.back()) + clip_count;
  NoisyExtractor extractor = make_extractor();
  for (Duration time{}; time < hops_to_duration(end_clip_index, hop); time += period)
    extractor.push(samples);
  const std::vector<RowBuffer> loop_clips = extractor.finish_clips();
  for (const std::size_t repetition_index : excerpt.repetition_indices) {
    const std::size_t first_index = get_first_clip_index(repetition_index);
    ExcerptClips repetition{{},
                            excerpt.start,
                            period,
                            hops_to_duration(first_index, hop) % period,
                            /*is_repetition=*/true};
    for (const RowBuffer& snr_clips : loop_clips) {
      RowBuffer& clips = repetition.clips_by_snr.emplace_back(snr_clips.get_column_count());
      for (std::size_t i = first_index;
           i < std::min(first_index + clip_count, snr_clips.get_row_count()); ++i)
        clips.append(snr_clips[i]);
    }
    clips_.push_back(std::move(repetition));
  }
}

}  // namespace earmark
