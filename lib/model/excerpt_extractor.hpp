// Feature extraction from the planned excerpts of a recording, each as a stream of its own.
#pragma once

#include <optional>

#include "model/excerpt_plan.hpp"
#include "model/noisy_extractor.hpp"

namespace earmark {

/// The clips of a whole recording, of an excerpt, or of one repetition of a looped excerpt.
struct ExcerptClips {
  std::vector<RowBuffer> clips_by_snr;
  Duration start{};
  Duration duration = Duration::max();
  Duration first_clip_offset{};  ///< from the start of the repetition
  bool is_repetition = false;

  /// The start and end of a clip's hop, as times in the recording.
  std::pair<Duration, Duration> get_clip_range(std::size_t clip_index, Duration hop) const {
    const Duration offset = (first_clip_offset + hops_to_duration(clip_index, hop)) % duration;
    return {start + offset, start + std::min(offset + hop, duration)};
  }
};

class ExcerptExtractor {
 public:
  /// The arguments are those of NoisyExtractor. All of them must outlive the extractor.
  ExcerptExtractor(const ExcerptPlan& plan, const Settings& recipe, const Weights& weights,
                   const NoiseBank& noise_bank, const std::vector<SnrDb>& snrs, std::size_t seed);

  void push(FloatSpan samples);
  /// Returns one element if the plan is empty. Excerpts are truncated at the end of the audio.
  std::vector<ExcerptClips> finish_clips();

 private:
  NoisyExtractor make_extractor();
  void extract_excerpts(bool is_draining);
  void extract_repetitions(const Excerpt& excerpt, FloatSpan samples);

  std::span<const Excerpt> pending_excerpts_;
  const Settings& recipe_;
  const Weights& weights_;
  const NoiseBank& noise_bank_;
  const std::vector<SnrDb>& snrs_;
  std::size_t seed_;
  std::size_t rate_hz_;
  std::optional<NoisyExtractor> whole_recording_extractor_;
  RowBuffer samples_;
  std::size_t dropped_sample_count_ = 0;
  std::vector<ExcerptClips> clips_;
};

}  // namespace earmark
