// Compares a model's labels with the reference labels of a dataset.
#pragma once

#include <map>
#include <mutex>

#include "engine/model_loader.hpp"
#include "ml/confusion_matrix.hpp"
#include "model/noisy_extractor.hpp"
#include "segmentation/labeller.hpp"
#include "tool/training/segment_levels.hpp"

namespace earmark::tool {

using LabelNames = std::vector<std::string>;

struct SnrResult {
  SnrDb snr;
  ConfusionMatrix clip_confusion;
  /// Counts each reference segment once, as the label that most of its clips got.
  ConfusionMatrix segment_confusion;
  /// The labelled clips that are not scored: pauses under the silence floor.
  std::size_t unscored_clip_count = 0;
  /// The reference segments that are entirely under the silence floor. They are scored.
  std::size_t silent_segment_count = 0;
};

class Evaluation {
 public:
  Evaluation(const SharedModel& model, const LabellerSettings& settings,
             const std::vector<SnrDb>& snrs);

  const LabelNames& get_labels() const { return labeller_.get_labels(); }
  const std::vector<SnrResult>& get_results() const { return results_; }
  Duration get_hop() const { return hop_; }
  /// Compares case-insensitively. Throws if the model does not have `label`.
  std::size_t get_label_index(const std::string& label) const;

  /// `clips` has one element for each SNR. Prints a warning if a reference segment is under the
  /// silence floor at the first SNR. This is thread-safe.
  void add_recording(const Recording& recording, const std::vector<RowBuffer>& clips);

 private:
  SegmentLevels measure_levels(const Recording& recording, const RowBuffer& clips) const;
  void score_clips(const Recording& recording, const RowBuffer& clips, const SegmentLevels& levels,
                   SnrResult& result);
  const Segment* find_reference_segment(const Recording& recording, std::size_t clip_index) const;

  Labeller labeller_;
  LabelNames casefolded_labels_;
  Duration hop_;
  double silence_floor_db_;
  std::mutex mutex_;
  std::vector<SnrResult> results_;
};

}  // namespace earmark::tool
