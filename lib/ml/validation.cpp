// Class-balanced sampling, cross-validation and hyperparameter search.
#include "ml/validation.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "base/algorithms.hpp"
#include "base/parallel.hpp"

namespace earmark {
namespace {

using Indices = std::vector<std::size_t>;

/// Returns the examples' indices, by class and then by file index.
std::vector<std::map<std::size_t, Indices>> group_by_class_and_file(const TrainingSet& examples) {
  std::vector<std::map<std::size_t, Indices>> indices_by_class(examples.class_count);
  for (std::size_t i = 0; i < examples.get_example_count(); ++i) {
    indices_by_class[examples.origins[i].label][examples.origins[i].file_index].push_back(i);
  }
  return indices_by_class;
}

std::optional<FoldAssignment> assign_folds(const TrainingSet& examples,
                                           std::size_t requested_fold_count, bool has_split_files) {
  using Group = std::pair<std::size_t, std::size_t>;
  std::map<Group, Indices> groups;
  std::vector<std::set<Group>> groups_by_class(examples.class_count);
  for (std::size_t i = 0;
       const auto [label, file_index, chunk_index, is_repetition] : examples.origins) {
    const Group group{file_index, has_split_files ? chunk_index : 0};
    groups[group].push_back(i++);
    groups_by_class[label].insert(group);
  }
  // Classes with the fewest groups are assigned first. Each group goes into the fold that has the
  // fewest examples of the class.
  Indices labels = make_indices(examples.class_count);
  std::ranges::stable_sort(labels, {}, [&](auto label) { return groups_by_class[label].size(); });
  FoldAssignment folds{Indices(examples.get_example_count()), 0, has_split_files};
  std::vector<Indices> fold_sizes(examples.class_count, Indices(requested_fold_count));
  for (const std::size_t label : labels) {
    for (const Group& group : groups_by_class[label]) {
      const std::size_t fold_index =
          std::ranges::min_element(fold_sizes[label]) - fold_sizes[label].begin();
      for (const std::size_t i : std::exchange(groups[group], {})) {
        folds.fold_indices[i] = fold_index;
        folds.fold_count = std::max(folds.fold_count, fold_index + 1);
        ++fold_sizes[examples.origins[i].label][fold_index];
      }
    }
    if (requested_fold_count - std::ranges::count(fold_sizes[label], 0) < 2) return {};
  }
  return folds;
}

ConfusionMatrix evaluate_fold(const Settings& settings, const TrainingSet& examples,
                              const FoldAssignment& folds, std::size_t fold_index) {
  TrainingSet training_set(examples.get_dimensions());
  training_set.vectors.reserve(examples.get_example_count() -
                               std::ranges::count(folds.fold_indices, fold_index));
  for (std::size_t i = 0; i < examples.get_example_count(); ++i) {
    if (folds.fold_indices[i] != fold_index)
      training_set.add_example(examples.vectors[i], examples.origins[i]);
  }
  const ClassifierFactory& factory = get_classifier_registry().find_method(settings).factory;
  const auto classifier = factory.load(settings, examples.get_dimensions(),
                                       Weights(factory.fit(settings, training_set, {})));
  AlignedFloatVector scores(examples.class_count);
  ConfusionMatrix confusion(examples.class_count);
  for (std::size_t i = 0; i < examples.get_example_count(); ++i) {
    if (folds.fold_indices[i] != fold_index) continue;
    classifier->predict(examples.vectors[i], scores);
    confusion.add_prediction(examples.origins[i].label, argmax(scores));
  }
  return confusion;
}

}  // namespace

std::size_t get_balanced_sample_size(const TrainingSet& examples, std::size_t max_example_count) {
  Indices class_sizes(examples.class_count);
  for (const TrainingSet::Origin& origin : examples.origins) ++class_sizes[origin.label];
  return sum_values(class_sizes, [&](std::size_t class_size) {
    return std::min(class_size, max_example_count / examples.class_count);
  });
}

TrainingSet draw_balanced_sample(const TrainingSet& examples, std::size_t max_example_count,
                                 unsigned seed) {
  std::mt19937 random_engine(seed);
  TrainingSet sample(examples.get_dimensions());
  sample.vectors.reserve(get_balanced_sample_size(examples, max_example_count));
  for (auto& indices_by_file : group_by_class_and_file(examples)) {
    // A class may have its repetitions in a few files or in all. They are sampled separately, so
    // that their fraction stays the same in every class.
    std::array<std::vector<std::tuple<std::size_t, std::mt19937::result_type, std::size_t>>, 2>
        strata;
    for (auto& [file_index, indices] : indices_by_file) {
      std::ranges::shuffle(indices, random_engine);
      for (std::array<std::size_t, 2> ranks_in_file{}; const auto i : indices) {
        const std::size_t stratum_index = examples.origins[i].is_repetition ? 1 : 0;
        strata[stratum_index].emplace_back(ranks_in_file[stratum_index]++, random_engine(), i);
      }
    }
    const std::size_t class_size = strata[0].size() + strata[1].size();
    const std::size_t sample_size = std::min(class_size, max_example_count / examples.class_count);
    const std::size_t repetition_count =
        strata[1].size() * sample_size / std::max<std::size_t>(class_size, 1);
    for (const std::size_t stratum_index : {0, 1}) {
      auto& ranked_examples = strata[stratum_index];
      std::ranges::sort(ranked_examples);
      ranked_examples.resize(stratum_index == 1 ? repetition_count
                                                : sample_size - repetition_count);
      for (const auto& [rank_in_file, tie_breaker, i] : ranked_examples)
        sample.add_example(examples.vectors[i], examples.origins[i]);
    }
  }
  return sample;
}

std::optional<FoldAssignment> FoldAssignment::from_examples(const TrainingSet& examples,
                                                            std::size_t requested_fold_count) {
  const auto file_folds = assign_folds(examples, requested_fold_count, false);
  return file_folds ? file_folds : assign_folds(examples, requested_fold_count, true);
}

std::vector<ConfusionMatrix> cross_validate(const std::vector<Settings>& candidates,
                                            const TrainingSet& examples,
                                            const FoldAssignment& folds,
                                            const ProgressCallback& on_progress) {
  std::vector<ConfusionMatrix> confusions(candidates.size(), ConfusionMatrix(examples.class_count));
  const std::size_t job_count = candidates.size() * folds.fold_count;
  std::mutex mutex;
  double completed_count = 0;
  parallel_for(job_count, [&](std::size_t job_index) {
    const ConfusionMatrix fold_confusion = evaluate_fold(
        candidates[job_index / folds.fold_count], examples, folds, job_index % folds.fold_count);
    const std::scoped_lock lock(mutex);
    confusions[job_index / folds.fold_count] += fold_confusion;
    if (on_progress) on_progress(++completed_count / static_cast<double>(job_count));
  });
  return confusions;
}

Settings search_hyperparameters(const Settings& fixed_settings, const TrainingSet& examples,
                                const ProgressCallback& on_progress) {
  const auto make_search_grid =
      get_classifier_registry().find_method(fixed_settings).factory.make_search_grid;
  if (make_search_grid == nullptr)
    return get_classifier_registry().resolve_settings(fixed_settings);
  std::vector<Settings> grid;
  for (const auto& candidate : make_search_grid(examples.vectors.get_column_count())) {
    const Settings settings =
        get_classifier_registry().resolve_settings(fixed_settings.merge_defaults(candidate));
    if (std::ranges::count(grid, settings) == 0) grid.push_back(settings);
  }
  const auto folds = FoldAssignment::from_examples(examples);
  // Without cross-validation, use a candidate with moderate regularisation.
  if (!folds || grid.size() == 1) return grid[grid.size() / 3];
  const auto confusions = cross_validate(grid, examples, *folds, on_progress);
  return grid[std::ranges::min_element(confusions, {},
                                       &ConfusionMatrix::compute_balanced_error_rate) -
              confusions.begin()];
}

}  // namespace earmark
