// A support vector machine with a radial basis kernel (Chu 2008, section 6.3.2), one-versus-one.
// libsvm fits it. Prediction is implemented here on dense floats, since svm_predict is far slower.
#include <Eigen/Cholesky>
#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"
#include "ml/classifier.hpp"
#include "ml/libsvm.hpp"
#include "ml/platt_scaling.hpp"
#include "ml/validation.hpp"

namespace earmark {
namespace {

struct SvmSettings {
  double error_cost = 1;
  double gamma = 0.04;

  static SettingsTable<SvmSettings> make_table() {
    return {{"c", &SvmSettings::error_cost, {1e-6, 1e6}, "The SVM's cost of a training error"},
            {"gamma", &SvmSettings::gamma, {1e-9, 1e3}, "The SVM's inverse squared kernel width"}};
  }
};

class SvmClassifier : public Classifier {
 public:
  SvmClassifier(const SvmSettings& settings, ClassifierDimensions dimensions,
                const Weights& weights)
      : weights_(weights),
        gamma_(static_cast<float>(settings.gamma)),
        support_vectors_(
            weights.get_tensor("vectors", {dimensions.feature_count, Weights::any_length}).values),
        squared_norms_(support_vectors_.size() / dimensions.feature_count),
        alphas_(weights.get_tensor("alphas", {dimensions.class_count - 1, squared_norms_.size()})
                    .values),
        pair_parameters_(
            weights
                .get_tensor("pairs", {dimensions.class_count * (dimensions.class_count - 1) / 2, 3})
                .values) {
    for (const float support_count :
         weights.get_tensor("counts", {dimensions.class_count}).values) {
      const float clamped_count =
          std::clamp(support_count, 0.0F, static_cast<float>(squared_norms_.size() + 1));
      class_offsets_.push_back(class_offsets_.back() + static_cast<std::size_t>(clamped_count));
    }
    if (class_offsets_.back() != squared_norms_.size())
      throw Error(
          "tensor classifier.counts sums to {}, but classifier.vectors has {} support vectors",
          class_offsets_.back(), squared_norms_.size());
    for_each_row(support_vectors_, squared_norms_.size(), [&](FloatSpan feature_values) {
      for (std::size_t i = 0; i < feature_values.size(); ++i)
        squared_norms_[i] += feature_values[i] * feature_values[i];
    });
  }

  // Couples the pairwise probabilities r by the second method of Wu, Lin and Weng (2004): p
  // minimises p'Qp, the sum of (r_ji p_i - r_ij p_j)^2, subject to sum(p) = 1.
  void predict(FloatSpan features, std::span<float> probabilities) const override {
    const AlignedFloatVector kernel = compute_kernel(features);
    const auto class_count = std::ssize(probabilities);
    // Adding 1 to every element makes Q positive definite, and does not move the minimum.
    Eigen::MatrixXd q = Eigen::MatrixXd::Ones(class_count, class_count);
    auto pair_iterator = pair_parameters_.begin();
    for (Eigen::Index i = 0; i < class_count; ++i) {
      for (Eigen::Index j = i + 1; j < class_count; ++j, pair_iterator += 3) {
        const double margin = compute_decision_term(kernel, i, j - 1) +
                              compute_decision_term(kernel, j, i) - pair_iterator[0];
        const double r = std::clamp(
            1 / (1 + std::exp(pair_iterator[1] * margin + pair_iterator[2])), 1e-7, 1 - 1e-7);
        q(i, i) += (1 - r) * (1 - r);
        q(j, j) += r * r;
        q(j, i) = q(i, j) -= r * (1 - r);
      }
    }
    const Eigen::VectorXd p = q.llt().solve(Eigen::VectorXd::Ones(class_count)).cwiseMax(0);
    Eigen::VectorXf::Map(probabilities.data(), class_count) = (p / p.sum()).cast<float>();
  }

 private:
  /// exp(-gamma |x - v|^2) for each support vector v.
  AlignedFloatVector compute_kernel(FloatSpan x) const {
    AlignedFloatVector kernel(squared_norms_.size());
    simd::add_matrix_product(x, support_vectors_, kernel);
    const float squared_norm = simd::dot(x, x);
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      kernel[i] = -gamma_ * (squared_norm + squared_norms_[i] - 2 * kernel[i]);
    }
    simd::exp(kernel);
    return kernel;
  }

  /// Returns the sum of the `kernel` values of class `label`, weighted by row `row_index` of
  /// `alphas_` (libsvm's sv_coef).
  float compute_decision_term(FloatSpan kernel, std::size_t label, std::size_t row_index) const {
    const std::size_t support_count = class_offsets_[label + 1] - class_offsets_[label];
    return simd::dot(
        kernel.subspan(class_offsets_[label], support_count),
        alphas_.subspan(row_index * squared_norms_.size() + class_offsets_[label], support_count));
  }

  Weights weights_;
  float gamma_;
  FloatSpan support_vectors_;  ///< one column for each vector, grouped by class
  AlignedFloatVector squared_norms_;
  FloatSpan alphas_;
  FloatSpan pair_parameters_;  ///< for each pair of classes: the offset, then Platt's A and B
  std::vector<std::size_t> class_offsets_{0};
};

/// Returns libsvm's rows for a precomputed kernel: each example's 1-based index, then its kernel
/// value with every example. One dense matrix product is many times faster than libsvm's sparse dot
/// products.
std::vector<svm_node> make_kernel_rows(const RowBuffer& vectors, float gamma) {
  const auto vector_count = static_cast<Eigen::Index>(vectors.get_row_count());
  const auto x =
      Eigen::MatrixXf::Map(vectors.get_values().data(),
                           static_cast<Eigen::Index>(vectors.get_column_count()), vector_count);
  const Eigen::MatrixXf gram_matrix = x.transpose() * x;
  const Eigen::VectorXf squared_norms = gram_matrix.diagonal();
  std::vector<svm_node> nodes;
  nodes.reserve(vectors.get_row_count() * (vectors.get_row_count() + 1));
  AlignedFloatVector kernel(vectors.get_row_count());
  for (int i = 0; i < vector_count; ++i) {
    for (int j = 0; j < vector_count; ++j)
      kernel[j] = -gamma * (squared_norms[i] + squared_norms[j] - 2 * gram_matrix(j, i));
    simd::exp(kernel);
    nodes.push_back({0, i + 1.0});
    for (int j = 0; j < vector_count; ++j) nodes.push_back({j + 1, kernel[j]});
  }
  return nodes;
}

/// Fits libsvm models to subsets of a training set, which share one kernel matrix.
class SvmSolver {
 public:
  struct ModelDeleter {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };
  using ModelPointer = std::unique_ptr<svm_model, ModelDeleter>;

  SvmSolver(const SvmSettings& settings, const TrainingSet& examples)
      : examples_(examples),
        error_cost_(settings.error_cost),
        nodes_(make_kernel_rows(examples.vectors, static_cast<float>(settings.gamma))) {
    static std::once_flag init_flag;
    std::call_once(init_flag, svm_set_print_string_function, [](const char* /*message*/) {});
  }

  /// Every class gets the same total weight. `indices` must include every class.
  ModelPointer fit_model(std::vector<std::size_t> indices) {
    // libsvm numbers the classes in order of first occurrence, so sort the examples by class.
    std::ranges::stable_sort(indices, {},
                             [&](std::size_t i) { return examples_.origins[i].label; });
    std::vector<svm_node*> rows;
    std::vector<double> labels;
    for (const std::size_t i : indices) {
      rows.push_back(get_kernel_row(i));
      labels.push_back(static_cast<double>(examples_.origins[i].label));
    }
    std::vector<int> weighted_labels(examples_.class_count);
    std::iota(weighted_labels.begin(), weighted_labels.end(), 0);
    std::vector<double> class_weights;
    for (const int label : weighted_labels) {
      const auto class_size = static_cast<std::size_t>(std::ranges::count(labels, label));
      class_weights.push_back(static_cast<double>(labels.size()) /
                              static_cast<double>(class_size * examples_.class_count));
    }
    const svm_problem problem{static_cast<int>(rows.size()), labels.data(), rows.data()};
    const svm_parameter parameter{.svm_type = C_SVC,
                                  .kernel_type = PRECOMPUTED,
                                  .degree = 0,
                                  .gamma = 0,
                                  .coef0 = 0,
                                  .cache_size = 100,
                                  .eps = 1e-3,
                                  .C = error_cost_,
                                  .nr_weight = static_cast<int>(examples_.class_count),
                                  .weight_label = weighted_labels.data(),
                                  .weight = class_weights.data(),
                                  .nu = 0,
                                  .p = 0,
                                  .shrinking = 1,
                                  .probability = 0};
    return ModelPointer(svm_train(&problem, &parameter));
  }

  svm_node* get_kernel_row(std::size_t example_index) {
    return &nodes_[example_index * (examples_.get_example_count() + 1)];
  }

 private:
  const TrainingSet& examples_;
  double error_cost_;
  std::vector<svm_node> nodes_;
};

/// Returns the pairs of classes, in libsvm's order.
std::vector<std::array<std::size_t, 2>> list_class_pairs(std::size_t class_count) {
  std::vector<std::array<std::size_t, 2>> pairs;
  for (std::size_t i = 0; i < class_count; ++i) {
    for (std::size_t j = i + 1; j < class_count; ++j) pairs.push_back({i, j});
  }
  return pairs;
}

/// For each pair of classes, the margins of each one's examples.
using PairMargins = std::vector<std::array<std::vector<double>, 2>>;

PairMargins compute_held_out_margins(SvmSolver& solver, const TrainingSet& examples) {
  constexpr std::size_t fold_count = 3;
  const auto pairs = list_class_pairs(examples.class_count);
  PairMargins margins(pairs.size());
  const auto folds = FoldAssignment::from_examples(examples, fold_count);
  if (!folds) return margins;
  std::vector<double> example_margins(pairs.size());
  for (std::size_t fold_index = 0; fold_index < folds->fold_count; ++fold_index) {
    const auto is_held_out = [&](std::size_t i) { return folds->fold_indices[i] == fold_index; };
    auto training_indices = make_indices(examples.get_example_count());
    std::erase_if(training_indices, is_held_out);
    const auto model = solver.fit_model(std::move(training_indices));
    for (std::size_t i = 0; i < examples.get_example_count(); ++i) {
      if (!is_held_out(i)) continue;
      svm_predict_values(model.get(), solver.get_kernel_row(i), example_margins.data());
      for (std::size_t pair_index = 0; pair_index < pairs.size(); ++pair_index) {
        for (const std::size_t side : {0, 1}) {
          if (pairs[pair_index][side] == examples.origins[i].label)
            margins[pair_index][side].push_back(example_margins[pair_index]);
        }
      }
    }
  }
  return margins;
}

// libsvm's own calibration is not used: it ignores the class weights, and it splits files.
std::vector<PlattSigmoid> fit_sigmoids(SvmSolver& solver, const TrainingSet& examples) {
  // The clips of a file are correlated, so they count as at most this many examples.
  constexpr std::size_t max_examples_per_file = 5;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts_by_class_and_file;
  std::vector<double> effective_counts(examples.class_count);
  for (const TrainingSet::Origin& origin : examples.origins) {
    if (++counts_by_class_and_file[{origin.label, origin.file_index}] <= max_examples_per_file)
      ++effective_counts[origin.label];
  }
  const PairMargins margins = compute_held_out_margins(solver, examples);
  std::vector<PlattSigmoid> sigmoids;
  for (const auto [first, second] : list_class_pairs(examples.class_count)) {
    sigmoids.push_back(fit_platt_sigmoid(
        margins[sigmoids.size()], std::min(effective_counts[first], effective_counts[second])));
  }
  return sigmoids;
}

TensorMap to_tensors(const svm_model& model, const RowBuffer& examples,
                     const std::vector<PlattSigmoid>& sigmoids) {
  const std::size_t feature_count = examples.get_column_count();
  const auto class_count = static_cast<std::size_t>(model.nr_class);
  const auto support_count = static_cast<std::size_t>(model.l);
  Tensor support_vectors{{feature_count, support_count}, {}};
  for (std::size_t feature_index = 0; feature_index < feature_count; ++feature_index) {
    for (const svm_node* support_vector : std::span(model.SV, support_count)) {
      support_vectors.values.push_back(
          examples[static_cast<std::size_t>(support_vector->value) - 1][feature_index]);
    }
  }
  Tensor alphas{{class_count - 1, support_count}, {}};
  for (const double* row : std::span(model.sv_coef, class_count - 1)) {
    alphas.values.insert(alphas.values.end(), row, row + support_count);
  }
  Tensor pair_parameters{{class_count * (class_count - 1) / 2, 3}, {}};
  for (std::size_t pair_index = 0; pair_index < pair_parameters.shape[0]; ++pair_index) {
    for (const double value :
         {model.rho[pair_index], sigmoids[pair_index].slope, sigmoids[pair_index].offset}) {
      pair_parameters.values.push_back(static_cast<float>(value));
    }
  }
  return {{"vectors", support_vectors},
          {"alphas", alphas},
          {"pairs", pair_parameters},
          {"counts", {{class_count}, {model.nSV, model.nSV + class_count}}}};
}

TensorMap fit_svm(const Settings& recipe, const TrainingSet& examples,
                  std::optional<unsigned> /*seed*/) {
  SvmSolver solver(parse_settings<SvmSettings>(recipe), examples);
  const auto model = solver.fit_model(make_indices(examples.get_example_count()));
  return to_tensors(*model, examples.vectors, fit_sigmoids(solver, examples));
}

// Every example may become a support vector. The kernel is held as floats and as libsvm's nodes.
FitCost estimate_cost(const Settings& /*recipe*/, const FitSize& size) {
  const double pair_count = size.class_count * (size.class_count - 1) / 2;
  return {size.example_count * (size.feature_count + size.class_count - 1) + 3 * pair_count +
              size.class_count,
          size.example_count * size.example_count * (sizeof(float) + sizeof(svm_node))};
}

std::vector<Settings> make_search_grid(std::size_t feature_count) {
  std::vector<Settings> grid;
  for (const double gamma_scale : {0.0625, 0.25, 1.0, 4.0}) {
    for (const double c : {4.0, 16.0, 64.0}) {
      grid.push_back({{"c", c}, {"gamma", gamma_scale / static_cast<double>(feature_count)}});
    }
  }
  return grid;
}

const bool is_registered = get_classifier_registry().register_method({
    "svm",
    "Support vector machine with a radial basis kernel",
    describe_settings<SvmSettings>(),
    {.load = load_classifier<SvmClassifier, SvmSettings>,
     .fit = fit_svm,
     .estimate_cost = estimate_cost,
     .make_search_grid = make_search_grid,
     .max_example_count = 3600},  // The time to fit is quadratic in this.
});

}  // namespace
}  // namespace earmark
