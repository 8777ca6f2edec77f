// Class-balanced sampling, cross-validation and hyperparameter search.
#pragma once

#include <functional>

#include "ml/classifier.hpp"
#include "ml/confusion_matrix.hpp"

namespace earmark {

/// Returns a random sample with at most `max_example_count` / `class_count` examples of each class.
/// It draws from the class's files in round-robin order, so that long files do not dominate.
TrainingSet draw_balanced_sample(const TrainingSet& examples, std::size_t max_example_count,
                                 unsigned seed);

/// Returns the size of draw_balanced_sample()'s result, without drawing it.
std::size_t get_balanced_sample_size(const TrainingSet& examples, std::size_t max_example_count);

/// Assigns each example to a fold, such that every class remains when any one fold is held out.
struct FoldAssignment {
  static constexpr std::size_t max_fold_count = 5;

  /// Keeps each file in one fold if possible, and otherwise each chunk of a file. Returns null if
  /// some class would still be in only one fold.
  static std::optional<FoldAssignment> from_examples(
      const TrainingSet& examples, std::size_t requested_fold_count = max_fold_count);

  std::vector<std::size_t> fold_indices;
  std::size_t fold_count = 0;
  bool has_split_files = false;
};

/// Receives the completed fraction of the work, from 0 to 1. It may be called on any thread.
using ProgressCallback = std::function<void(double fraction)>;

/// Returns, for each candidate, the confusion matrix summed over the held-out folds.
std::vector<ConfusionMatrix> cross_validate(const std::vector<Settings>& candidates,
                                            const TrainingSet& examples,
                                            const FoldAssignment& folds,
                                            const ProgressCallback& on_progress = {});

/// The size of the sample that training passes to search_hyperparameters().
constexpr std::size_t max_search_example_count = 1000;

/// Returns the candidate of the classifier's search grid with the lowest cross-validated balanced
/// error rate. Values in `fixed_settings` override those of the grid.
Settings search_hyperparameters(const Settings& fixed_settings, const TrainingSet& examples,
                                const ProgressCallback& on_progress = {});

}  // namespace earmark
