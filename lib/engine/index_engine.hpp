// The engine of `earmark index`.
#pragma once

#include "engine/classifier_engine.hpp"
#include "engine/grid_aligner.hpp"
#include "features/tone_detector.hpp"
#include "search/audio_signature.hpp"

namespace earmark {

/// A ClassifierEngine for a default model, of this release or an earlier one, that also computes an
/// AudioSignature and the labels of `detail`, from the same features.
class IndexEngine : public ClassifierEngine {
 public:
  IndexEngine(SharedModel model, const ClassifierSettings& settings);

  /// Call this and get_detail_segments() after the last drain().
  AudioSignature finish_signature() { return signature_extractor_.finish_signature(); }
  /// The segments that `detail=true` gives with the default settings.
  const std::vector<Segment>& get_detail_segments() const { return detail_segments_; }

 private:
  void start_range() override;
  void finish_range() override;
  void consume_rows(const FeatureExtractor& extractor) override;
  void collect_detail_segments();

  std::unique_ptr<ToneDetector> tone_detector_;
  bool is_draining_ = false;
  Labeller detail_labeller_;
  Labeller::Output detail_output_;
  std::vector<Segment> detail_segments_;
  SignatureExtractor signature_extractor_;
  RowFormat spectrum_format_;
  GridAligner spectrum_aligner_;
  GridAligner clip_aligner_;
};

}  // namespace earmark
