// A loaded model, which predicts class probabilities from clip features.
#pragma once

#include <optional>

#include "ml/classifier.hpp"
#include "ml/standard_scaler.hpp"
#include "model/feature_extractor.hpp"
#include "model/model_file.hpp"
#include "model/recipe.hpp"

namespace earmark {

/// A model's output for one clip.
struct Prediction {
  AlignedFloatVector class_probabilities;  ///< in the order of Model::get_classes()
  float music_probability = 0;  ///< the probability that music is present, even under speech
};

/// Returns the dimensions of the classifier's input. Throws if the classifier needs sequences and
/// the recipe does not produce them.
ClassifierDimensions compute_classifier_dimensions(const Settings& recipe, const Weights& weights,
                                                   std::size_t class_count);

/// A validated recipe with its class names and weights. It is immutable, so streams can share it.
class Model {
 public:
  static constexpr std::size_t min_class_count = 2;

  /// Throws if `file` is invalid, or is a model of another tier.
  explicit Model(ModelFile file);

  const ModelFile& get_file() const { return file_; }
  const Settings& get_recipe() const { return file_.recipe; }
  /// A recipe that gives the same predictions as get_recipe(), but may skip features that have no
  /// weight.
  const Settings& get_inference_recipe() const { return inference_recipe_; }
  const Weights& get_weights() const { return file_.weights; }
  const std::vector<std::string>& get_classes() const { return file_.classes; }
  RowFormat get_clip_format() const { return clip_format_; }

  bool has_music_head() const { return causal_heads_.music_head != nullptr; }
  /// See Classifier::format_rules().
  std::string format_rules() const;
  /// The result is valid until this thread's next prediction, from any model.
  const Prediction& predict(FloatSpan clip) const { return predict(causal_heads_, clip); }

  /// The delay of predict_delayed(), in clips. 0 if the model has no delayed heads.
  std::size_t get_prediction_delay_clips() const { return prediction_delay_clips_; }
  /// Returns the prediction for the clip that is get_prediction_delay_clips() before `clip`.
  const Prediction& predict_delayed(FloatSpan clip) const { return predict(delayed_heads_, clip); }

 private:
  struct Heads {
    std::unique_ptr<Classifier> class_head;
    std::unique_ptr<Classifier> music_head;
  };

  bool uses_only_summaries() const;
  Heads load_heads(const Weights& weights) const;
  const Prediction& predict(const Heads& heads, FloatSpan clip) const;

  ModelFile file_;
  /// Never run. It keeps the stages' packed weights cached while the model exists.
  std::optional<FeatureExtractor> weight_cache_extractor_;
  Settings inference_recipe_;
  std::size_t unused_feature_count_ = 0;  ///< trailing features that `inference_recipe_` skips
  ClassifierDimensions dimensions_;
  RowFormat clip_format_;
  std::optional<StandardScaler> scaler_;
  Heads causal_heads_;
  Heads delayed_heads_;
  std::size_t prediction_delay_clips_ = 0;
};

}  // namespace earmark
