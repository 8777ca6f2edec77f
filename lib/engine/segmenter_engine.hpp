// The engine of `audiosegmenter` and `earmark segment`.
#pragma once

#include "engine/label_engine.hpp"
#include "engine/model_loader.hpp"
#include "segmentation/change_detector.hpp"
#include "segmentation/segment_score_averager.hpp"

namespace earmark {

struct SegmenterSettings {
  std::string model = {};   ///< the name that the caller passes to load_model(), or empty for none
  std::size_t channel = 0;  ///< counted from 1, or 0 for the downmix
  Duration lookahead{};
  ChangeDetectorSettings change_detector = {};

  static SettingsTable<SegmenterSettings> make_table();
};

/// Divides audio, or features, at the changes that a ChangeDetector finds. It has no provisional
/// results.
class SegmenterEngine : public LabelEngine {
 public:
  /// With a `model`, each segment gets one of its classes. With a null one, a segment has the
  /// confidence of the change at its start.
  SegmenterEngine(SharedModel model, const SegmenterSettings& settings);
  /// Applies `settings.change_detector.threshold`.
  void update_settings(const SegmenterSettings& settings);

  const std::vector<std::string>& get_labels() const override { return labels_; }
  Duration get_max_delay() const override;

 private:
  void start_range() override;
  void analyse_values(FloatSpan values) override;
  void finish_range() override;
  void collect_segments(Duration finalised_position);
  const Segment& extend_current_segment(Duration end_position);

  static constexpr const char* unclassified_label = "segment";

  SharedModel model_;
  ChangeDetectorSettings detector_settings_;
  std::vector<std::string> labels_{unclassified_label};
  std::optional<FeatureExtractor> extractor_;  ///< for audio input
  std::unique_ptr<ChangeDetector> detector_;
  std::optional<SegmentScoreAverager> score_averager_;
  std::vector<ChangeDetector::Change> changes_;
  Segment current_segment_;
};

}  // namespace earmark
