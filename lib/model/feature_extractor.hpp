// Feature extraction: a recipe's stages, connected in series.
#pragma once

#include <vector>

#include "model/recipe.hpp"

namespace earmark {

class ToneDetector;

/// Runs, on one stream, the stages of a recipe that convert `input_kind` to `output_kind`.
class FeatureExtractor {
 public:
  /// `weights` are those of the whole model. Throws if a stage cannot take the previous one's
  /// output.
  FeatureExtractor(const Settings& recipe, const Weights& weights, FeatureKind input_kind,
                   FeatureKind output_kind);

  /// `kind` may be any kind after `audio`, up to `output_kind`.
  RowFormat get_format(FeatureKind kind) const;
  /// The columns of `output_kind`.
  const Columns& get_columns() const { return stages_.back().stage->get_output_type().columns; }
  Duration get_latency() const;

  void push(FloatSpan input);
  void drain();
  /// Returns the rows of `kind` from the last push() or drain(). `kind` may be from `input_kind` to
  /// `output_kind`.
  FloatSpan get_output(FeatureKind kind) const {
    if (kind == FeatureKind::clips && tone_detector_) return clips_with_tones_;
    return kind == input_kind_ ? input_ : get_stage(kind).rows.get_values();
  }

 private:
  struct BufferedStage {
    std::unique_ptr<Stage> stage;
    RowBuffer rows;
  };

  const BufferedStage& get_stage(FeatureKind kind) const {
    return stages_.at(static_cast<std::size_t>(kind) - 1);
  }
  void run_stages(FloatSpan input, bool is_draining);

  FeatureKind input_kind_;
  FloatSpan input_;
  std::vector<BufferedStage> stages_;
  std::shared_ptr<ToneDetector> tone_detector_;  ///< see enable_tone_columns()
  FloatSpan clips_with_tones_;
};

}  // namespace earmark
