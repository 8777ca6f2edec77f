// A C4.5 decision tree (Quinlan 1993; Chu 2008, section 6.3.2), with the MDL penalty of Quinlan
// 1996 for selecting a threshold, and pruning by subtree replacement.
#include <cmath>
#include <numeric>

#include "base/algorithms.hpp"
#include "ml/classifier.hpp"

namespace earmark {
namespace {

// The tensor `nodes` has a row for each node, in preorder, so the left child (feature <= threshold)
// is the next row. A leaf's right child is 0. From `first_class_column` on, a row has each class's
// total example weight.
enum : std::size_t { feature_column, threshold_column, right_child_column, first_class_column };

constexpr std::size_t max_depth = 100;

class DecisionTree : public Classifier {
 public:
  DecisionTree(ClassifierDimensions dimensions, const Weights& weights)
      : nodes_(first_class_column + dimensions.class_count) {
    nodes_.append(
        weights.get_tensor("nodes", {Weights::any_length, nodes_.get_column_count()}).values);
    if (const std::size_t node_count = validate_subtree(0, dimensions.feature_count, 0);
        node_count != nodes_.get_row_count()) {
      throw Error("tensor classifier.nodes has {} rows, but its tree has {} nodes",
                  nodes_.get_row_count(), node_count);
    }
  }

  // The probabilities are the leaf's class weights, with Laplace smoothing.
  void predict(FloatSpan features, std::span<float> probabilities) const override {
    std::size_t node_index = 0;
    while (get_right_child_index(node_index) != 0) {
      node_index = features[get_feature_index(node_index)] <= nodes_[node_index][threshold_column]
                       ? node_index + 1
                       : get_right_child_index(node_index);
    }
    const FloatSpan class_weights = nodes_[node_index].subspan(first_class_column);
    const float smoothed_total = std::reduce(class_weights.begin(), class_weights.end(),
                                             static_cast<float>(class_weights.size()));
    std::ranges::transform(class_weights, probabilities.begin(),
                           [&](float w) { return (w + 1) / smoothed_total; });
  }

  std::string format_rules(const Columns& columns,
                           const std::vector<std::string>& classes) const override {
    return format_subtree(0, "", columns, classes).substr(1) + '\n';
  }

 private:
  std::size_t get_feature_index(std::size_t node_index) const {
    return static_cast<std::size_t>(nodes_[node_index][feature_column]);
  }
  std::size_t get_right_child_index(std::size_t node_index) const {
    return static_cast<std::size_t>(nodes_[node_index][right_child_column]);
  }

  /// Throws if the subtree is malformed. Returns the index of the row after its last.
  std::size_t validate_subtree(std::size_t node_index, std::size_t feature_count,
                               std::size_t depth) const {
    const auto is_in_range = [&](std::size_t column_index, std::size_t limit) {
      return nodes_[node_index][column_index] >= 0 &&
             nodes_[node_index][column_index] < static_cast<float>(limit);
    };
    if (node_index < nodes_.get_row_count() && depth <= max_depth &&
        is_in_range(feature_column, feature_count) &&
        is_in_range(right_child_column, nodes_.get_row_count())) {
      if (get_right_child_index(node_index) == 0) return node_index + 1;
      if (get_right_child_index(node_index) ==
          validate_subtree(node_index + 1, feature_count, depth + 1))
        return validate_subtree(get_right_child_index(node_index), feature_count, depth + 1);
    }
    throw Error(
        "tensor classifier.nodes is malformed at row {}: the row is missing, has an invalid "
        "feature or child index, or is deeper than {}",
        node_index, max_depth);
  }

  std::string format_subtree(std::size_t node_index, const std::string& indent,
                             const Columns& columns,
                             const std::vector<std::string>& classes) const {
    if (get_right_child_index(node_index) == 0) {
      const FloatSpan class_weights = nodes_[node_index].subspan(first_class_column);
      return fmt::format(" {} ({:.0f} of {:.0f})", classes[argmax(class_weights)],
                         std::ranges::max(class_weights),
                         std::reduce(class_weights.begin(), class_weights.end()));
    }
    std::string text;
    for (const auto& [comparison, child_index] :
         {std::pair{"<=", node_index + 1}, {">", get_right_child_index(node_index)}}) {
      text +=
          fmt::format("\n{}{} {} {:.4g}:{}", indent, columns[get_feature_index(node_index)].name,
                      comparison, nodes_[node_index][threshold_column],
                      format_subtree(child_index, indent + "|  ", columns, classes));
    }
    return text;
  }

  RowBuffer nodes_;
};

using ClassHistogram = std::vector<double>;

double sum_histogram(const ClassHistogram& histogram) {
  return std::reduce(histogram.begin(), histogram.end());
}
double compute_x_log_x(double x) { return x > 1e-9 ? x * std::log2(x) : 0; }

/// Returns the entropy in bits, multiplied by the histogram's total weight.
double compute_weighted_entropy(const ClassHistogram& histogram) {
  return compute_x_log_x(sum_histogram(histogram)) -
         std::transform_reduce(histogram.begin(), histogram.end(), 0.0, std::plus{},
                               compute_x_log_x);
}

/// Returns a leaf's expected error count: the upper confidence limit, at 25%, of its training
/// errors.
double estimate_pessimistic_errors(const ClassHistogram& histogram) {
  constexpr double z = 0.6745;
  const double n = sum_histogram(histogram);
  const double error_count = n - std::ranges::max(histogram);
  if (error_count < 1e-6) return n * (1 - std::pow(0.25, 1 / n));
  const double f = std::min((error_count + 0.5) / n, 1.0);
  return (n * f + z * z / 2 + z * std::sqrt(n * f * (1 - f) + z * z / 4)) / (1 + z * z / n);
}

class TreeBuilder {
 public:
  explicit TreeBuilder(const TrainingSet& examples)
      : examples_(examples),
        class_weights_(examples.compute_class_weights()),
        nodes_(first_class_column + examples.class_count) {
    auto all_indices = make_indices(examples.get_example_count());
    build_subtree(all_indices, 0);
  }

  TensorMap to_tensors() const { return {{"nodes", to_tensor(nodes_)}}; }

 private:
  using ExampleIndices = std::span<std::size_t>;

  struct Split {
    std::size_t feature_index = 0;
    float threshold = 0;
    double gain = 0;
    double gain_ratio = 0;
  };

  /// Appends the pruned subtree to `nodes_`, and returns its pessimistic error estimate.
  double build_subtree(ExampleIndices example_indices, std::size_t depth) {
    ClassHistogram histogram(examples_.class_count);
    for (const auto i : example_indices)
      histogram[examples_.origins[i].label] += class_weights_[examples_.origins[i].label];
    const std::size_t node_index = nodes_.get_row_count();
    std::ranges::copy(histogram, nodes_.append_zero_rows().begin() + first_class_column);
    const double leaf_error = estimate_pessimistic_errors(histogram);
    const Split split = depth < max_depth && compute_weighted_entropy(histogram) > 1e-6
                            ? find_best_split(example_indices, histogram)
                            : Split{};
    if (split.gain <= 0) return leaf_error;

    const auto right_indices = std::ranges::partition(example_indices, [&](std::size_t i) {
      return examples_.vectors[i][split.feature_index] <= split.threshold;
    });
    double subtree_error = build_subtree(
        example_indices.first(example_indices.size() - right_indices.size()), depth + 1);
    const std::size_t right_child_index = nodes_.get_row_count();
    subtree_error += build_subtree(example_indices.last(right_indices.size()), depth + 1);
    if (leaf_error <= subtree_error + 0.1) {
      nodes_.resize(node_index + 1);
      return leaf_error;
    }
    nodes_.get_row(node_index)[feature_column] = static_cast<float>(split.feature_index);
    nodes_.get_row(node_index)[threshold_column] = split.threshold;
    nodes_.get_row(node_index)[right_child_column] = static_cast<float>(right_child_index);
    return subtree_error;
  }

  /// Returns the split with the best gain ratio, among those with at least the mean gain.
  Split find_best_split(ExampleIndices example_indices, const ClassHistogram& histogram) const {
    std::vector<Split> splits;
    double gain_sum = 0;
    for (std::size_t feature_index = 0; feature_index < examples_.vectors.get_column_count();
         ++feature_index) {
      const Split split = find_best_threshold(example_indices, histogram, feature_index);
      if (split.gain > 0) gain_sum += splits.emplace_back(split).gain;
    }
    Split best_split;
    for (const Split& split : splits) {
      if (split.gain >= gain_sum / static_cast<double>(splits.size()) - 1e-9 &&
          split.gain_ratio > best_split.gain_ratio)
        best_split = split;
    }
    return best_split;
  }

  Split find_best_threshold(ExampleIndices example_indices, const ClassHistogram& histogram,
                            std::size_t feature_index) const {
    auto sorted_values = transform_to<std::vector<std::pair<float, std::size_t>>>(
        example_indices, [&](std::size_t i) {
          return std::pair(examples_.vectors[i][feature_index], examples_.origins[i].label);
        });
    std::ranges::sort(sorted_values);
    const std::size_t min_leaf_size =
        std::clamp<std::size_t>(example_indices.size() / (10 * histogram.size()), 2, 25);
    const double parent_entropy = compute_weighted_entropy(histogram);
    ClassHistogram left_histogram(histogram.size());
    ClassHistogram right_histogram = histogram;
    Split best_split{feature_index};
    double split_information = 1;
    double threshold_count = 0;
    for (std::size_t left_count = 1; left_count + min_leaf_size <= sorted_values.size();
         ++left_count) {
      const auto [value, label] = sorted_values[left_count - 1];
      left_histogram[label] += class_weights_[label];
      right_histogram[label] -= class_weights_[label];
      if (left_count < min_leaf_size || value == sorted_values[left_count].first) continue;
      ++threshold_count;
      if (const double gain = parent_entropy - compute_weighted_entropy(left_histogram) -
                              compute_weighted_entropy(right_histogram);
          gain > best_split.gain) {
        best_split = {feature_index, value, gain};
        split_information = compute_weighted_entropy(
            {sum_histogram(left_histogram), sum_histogram(right_histogram)});
      }
    }
    best_split.gain -= std::log2(std::max(threshold_count, 1.0));
    best_split.gain_ratio = best_split.gain / split_information;
    return best_split;
  }

  const TrainingSet& examples_;
  std::vector<double> class_weights_;
  RowBuffer nodes_;
};

// A leaf has at least two examples, so there are no more nodes than examples.
FitCost estimate_cost(const Settings& /*recipe*/, const FitSize& size) {
  return {size.example_count * (static_cast<double>(first_class_column) + size.class_count)};
}

const bool is_registered = get_classifier_registry().register_method({
    "c45",
    "C4.5 decision tree",
    {},
    {.load = load_classifier<DecisionTree>,
     .fit = [](const Settings& /*recipe*/, const TrainingSet& examples,
               std::optional<unsigned> /*seed*/) { return TreeBuilder(examples).to_tensors(); },
     .estimate_cost = estimate_cost,
     .max_example_count = 9000,
     .requires_scaling = false},
});

}  // namespace
}  // namespace earmark
