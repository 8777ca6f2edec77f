// The labelled feature vectors from which a classifier is fitted.
#pragma once

#include <vector>

#include "base/row_buffer.hpp"

namespace earmark {

struct ClassifierDimensions {
  std::size_t feature_count = 0;
  std::size_t class_count = 0;
  std::size_t step_count = 1;  ///< frames in each vector: over 1 if a vector is a sequence

  std::size_t get_frame_size() const { return feature_count / step_count; }
};

/// Labelled feature vectors. Vectors from one file are correlated, so cross-validation keeps them
/// in one fold.
struct TrainingSet {
  struct Origin {
    std::size_t label;
    std::size_t file_index;
    std::size_t chunk_index = 0;  ///< groups the file's vectors, if there are too few files
    bool is_repetition = false;   ///< whether the vector is from a looped excerpt
  };

  explicit TrainingSet(ClassifierDimensions dimensions)
      : class_count(dimensions.class_count),
        step_count(dimensions.step_count),
        vectors(dimensions.feature_count) {}

  ClassifierDimensions get_dimensions() const {
    return {vectors.get_column_count(), class_count, step_count};
  }
  std::size_t get_example_count() const { return origins.size(); }
  void add_example(FloatSpan vector, Origin origin) {
    vectors.append(vector);
    origins.push_back(origin);
  }

  /// Returns the vectors whose class is `label`.
  RowBuffer select_class_vectors(std::size_t label) const {
    RowBuffer class_vectors(vectors.get_column_count());
    for (std::size_t i = 0; i < get_example_count(); ++i) {
      if (origins[i].label == label) class_vectors.append(vectors[i]);
    }
    return class_vectors;
  }

  /// Returns, for each class, the weight of one example that gives all classes equal total weight.
  std::vector<double> compute_class_weights() const {
    std::vector<double> weights(class_count);
    for (const Origin& origin : origins) weights[origin.label] += static_cast<double>(class_count);
    for (double& weight : weights) weight = static_cast<double>(get_example_count()) / weight;
    return weights;
  }

  std::size_t class_count;
  std::size_t step_count;
  RowBuffer vectors;
  std::vector<Origin> origins;
};

}  // namespace earmark
