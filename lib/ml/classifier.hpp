// The interface of the classifiers, and the registry through which they are fitted and loaded.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "base/settings_table.hpp"
#include "base/stage.hpp"
#include "ml/training_set.hpp"

namespace earmark {

/// Computes each class's probability for a feature vector. It is immutable, so streams can share
/// it.
class Classifier {
 public:
  virtual ~Classifier() = default;
  virtual void predict(FloatSpan features, std::span<float> probabilities) const = 0;
  /// Returns the decision rules as lines of text, or "" if the classifier has no readable form.
  virtual std::string format_rules(const Columns& /*features*/,
                                   const std::vector<std::string>& /*classes*/) const {
    return {};
  }
};

/// The size of a training set. The counts are doubles, so that their products cannot overflow.
struct FitSize {
  FitSize(ClassifierDimensions dimensions, std::size_t sample_count)
      : feature_count(static_cast<double>(dimensions.feature_count)),
        class_count(static_cast<double>(dimensions.class_count)),
        example_count(static_cast<double>(sample_count)),
        frame_size(dimensions.get_frame_size()) {}

  double feature_count;
  double class_count;
  double example_count;
  std::size_t frame_size;
};

struct FitCost {
  double weight_count = 0;     ///< an upper bound on the number of values in the fitted tensors
  double workspace_bytes = 0;  ///< the approximate peak, excluding the examples and the tensors
};

/// The functions and limits of one classifier. Each function takes a resolved recipe, and parses
/// the classifier's own settings from it.
struct ClassifierFactory {
  /// Throws unless the tensors' shapes match the dimensions.
  std::unique_ptr<Classifier> (*load)(const Settings&, ClassifierDimensions, const Weights&);
  /// Fits to a training set that contains every class. Fits may run concurrently. Cross-validation
  /// gives no `seed`. That may change the random numbers only, so that it tests the saved method.
  TensorMap (*fit)(const Settings&, const TrainingSet&, std::optional<unsigned> seed);
  /// Estimates the output size and the memory use of `fit`.
  FitCost (*estimate_cost)(const Settings&, const FitSize&);
  /// Returns the hyperparameter candidates, from the most regularised to the least.
  std::vector<Settings> (*make_search_grid)(std::size_t feature_count) = nullptr;
  /// The maximum size of the class-balanced sample that training passes to `fit`.
  std::size_t max_example_count = 30000;
  std::size_t max_feature_count = std::numeric_limits<std::size_t>::max();
  bool requires_scaling = true;
  bool requires_sequences = false;
};

inline MethodRegistry<ClassifierFactory>& get_classifier_registry() {
  static MethodRegistry<ClassifierFactory> registry{"classifier", "svm",
                                                    "How clips are classified"};
  return registry;
}

/// ClassifierFactory::load for `T`. Its constructor takes `MethodSettings`, if that is given, then
/// the dimensions and the weights.
template <typename T, typename... MethodSettings>
std::unique_ptr<Classifier> load_classifier([[maybe_unused]] const Settings& recipe,
                                            ClassifierDimensions dimensions,
                                            const Weights& weights) {
  return std::make_unique<T>(parse_settings<MethodSettings>(recipe)..., dimensions, weights);
}

}  // namespace earmark
