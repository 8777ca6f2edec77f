// Compares a model's labels with the reference labels of a dataset.
#include "tool/training/evaluation.hpp"

#include <fmt/ranges.h>

#include "base/algorithms.hpp"
#include "base/text.hpp"

namespace earmark::tool {

Evaluation::Evaluation(const SharedModel& model, const LabellerSettings& settings,
                       const std::vector<SnrDb>& snrs)
    : labeller_(model, settings),
      casefolded_labels_(transform_to<LabelNames>(get_labels(), casefold_text)),
      hop_(model->get_clip_format().hop),
      silence_floor_db_(settings.smoothing.resolve_defaults(model->get_recipe()).silence_floor_db) {
  for (const SnrDb snr : snrs)
    results_.push_back(
        {snr, ConfusionMatrix(get_labels().size()), ConfusionMatrix(get_labels().size())});
}

std::size_t Evaluation::get_label_index(const std::string& label) const {
  const std::size_t index = find_label_index(casefolded_labels_, casefold_text(label));
  if (index < get_labels().size()) return index;
  throw Error("the data has the class {}, but the model has only {}", label,
              fmt::join(get_labels(), ", "));
}

void Evaluation::add_recording(const Recording& recording, const std::vector<RowBuffer>& clips) {
  for (std::size_t snr_index = 0; snr_index < clips.size(); ++snr_index) {
    const SegmentLevels levels = measure_levels(recording, clips[snr_index]);
    if (snr_index == 0) levels.print_warning(recording, "scored as an error");
    score_clips(recording, clips[snr_index], levels, results_[snr_index]);
  }
}

SegmentLevels Evaluation::measure_levels(const Recording& recording, const RowBuffer& clips) const {
  SegmentLevels levels(silence_floor_db_);
  for (std::size_t clip_index = 0; clip_index < clips.get_row_count(); ++clip_index) {
    if (const Segment* reference_segment = find_reference_segment(recording, clip_index))
      levels.add_clip(*reference_segment, get_row_energy(clips[clip_index]));
  }
  return levels;
}

// Clips under the silence floor are pauses, and are not scored, if their reference segment has an
// audible clip. If it has none, the model misses the whole segment.
void Evaluation::score_clips(const Recording& recording, const RowBuffer& clips,
                             const SegmentLevels& levels, SnrResult& result) {
  std::map<const Segment*, AlignedFloatVector> prediction_counts;
  std::size_t unscored_clip_count = 0;
  std::size_t clip_index = 0;
  for (const Segment& segment : labeller_.compute_segments(clips.get_values())) {
    for (; hops_to_duration(clip_index, hop_) < segment.end; ++clip_index) {
      const Segment* reference_segment = find_reference_segment(recording, clip_index);
      if (reference_segment == nullptr) continue;
      const bool is_silent = levels.is_silent(*reference_segment);
      if (!is_silent &&
          levels.is_under_floor(*reference_segment, get_row_energy(clips[clip_index]))) {
        ++unscored_clip_count;
        continue;
      }
      prediction_counts.try_emplace(reference_segment, get_labels().size())
          .first
          ->second[find_label_index(get_labels(), is_silent ? silence_label : segment.label)] += 1;
    }
  }
  const std::scoped_lock lock(mutex_);
  result.unscored_clip_count += unscored_clip_count;
  for (const auto& [reference_segment, clip_counts] : prediction_counts) {
    const std::size_t true_index = get_label_index(reference_segment->label);
    result.silent_segment_count += levels.is_silent(*reference_segment) ? 1 : 0;
    result.segment_confusion.add_prediction(true_index, argmax(clip_counts));
    for (std::size_t predicted_index = 0; predicted_index < clip_counts.size(); ++predicted_index)
      result.clip_confusion.add_prediction(true_index, predicted_index,
                                           clip_counts[predicted_index]);
  }
}

const Segment* Evaluation::find_reference_segment(const Recording& recording,
                                                  std::size_t clip_index) const {
  const Duration start = hops_to_duration(clip_index, hop_);
  return recording.find_reference_segment(start, start + hop_);
}

}  // namespace earmark::tool
