// The classifiers `mlp`, a perceptron with one hidden layer of ReLU units (Pohjalainen 2007,
// section 4.1.3), and `softmax`, which has no hidden layer: multinomial logistic regression, as in
// the output layer of a network.
#include <Eigen/Core>
#include <array>
#include <cmath>
#include <optional>
#include <random>

#include "ml/classifier.hpp"
#include "ml/gaussian.hpp"
#include "nn/layers.hpp"
#include "nn/packed_matrix.hpp"

namespace earmark {
namespace {

using Eigen::MatrixXf;

struct PerceptronSettings {
  std::optional<std::size_t> hidden_unit_count = {};  ///< null for `softmax`

  static SettingsTable<PerceptronSettings> make_table() {
    return {{"hidden",
             &PerceptronSettings::hidden_unit_count,
             {1, 1024},
             "Units in the perceptron's hidden layer",
             64}};
  }
};

/// Returns 0 if there is no hidden layer.
std::size_t get_hidden_unit_count(const Settings& recipe) {
  return parse_settings<PerceptronSettings>(recipe).hidden_unit_count.value_or(0);
}

class Perceptron : public Classifier {
 public:
  Perceptron(const PerceptronSettings& settings, ClassifierDimensions dimensions,
             const Weights& weights)
      : weights_(weights),
        output_matrix_(load_matrix(weights,
                                   settings.hidden_unit_count.value_or(dimensions.feature_count),
                                   dimensions.class_count)),
        hidden_matrix_(settings.hidden_unit_count
                           ? load_matrix(weights / "hidden", dimensions.feature_count,
                                         *settings.hidden_unit_count)
                           : nullptr) {}

  void predict(FloatSpan features, std::span<float> probabilities) const override {
    thread_local AlignedFloatVector activations;
    if (hidden_matrix_) {
      activations.resize(hidden_matrix_->column_count);
      hidden_matrix_->multiply(features, activations, Activation::relu);
    }
    output_matrix_->multiply(hidden_matrix_ ? activations : features, probabilities);
    apply_softmax(probabilities);
  }

 private:
  Weights weights_;
  SharedMatrix output_matrix_;
  SharedMatrix hidden_matrix_;  ///< null for `softmax`
};

/// A parameter matrix with its AdamW optimiser state (Loshchilov and Hutter 2019).
struct AdamWParameter {
  AdamWParameter(Eigen::Index row_count, Eigen::Index column_count)
      : value(MatrixXf::Zero(row_count, column_count)), first_moment(value), second_moment(value) {}

  void apply_gradient(const MatrixXf& gradient, float learning_rate) {
    first_moment += 0.1F * (gradient - first_moment);
    second_moment += 0.01F * (gradient.cwiseAbs2() - second_moment);
    value.array() -=
        learning_rate *
        (first_moment.array() / (second_moment.array().sqrt() + 1e-6F) + 0.1F * value.array());
    // Otherwise the moments of a unit with zero gradient decay into denormals, which are slow.
    first_moment.array() += 1e-20F;
    second_moment.array() += 1e-20F;
  }

  MatrixXf value;
  MatrixXf first_moment;
  MatrixXf second_moment;
};

/// A dense layer. Its input `x` has one column for each example.
struct TrainableLayer {
  TrainableLayer(std::size_t input_count, std::size_t output_count, std::mt19937& random_engine)
      : weight(static_cast<Eigen::Index>(output_count), static_cast<Eigen::Index>(input_count)),
        bias(weight.value.rows(), 1) {
    std::normal_distribution<float> normal_distribution(
        0, 1 / std::sqrt(static_cast<float>(input_count)));
    for (float& value : weight.value.reshaped()) value = normal_distribution(random_engine);
  }

  MatrixXf forward(const MatrixXf& x) const {
    return (weight.value * x).colwise() + bias.value.col(0);
  }

  void update_parameters(const MatrixXf& x, const MatrixXf& output_gradient, float learning_rate) {
    weight.apply_gradient(output_gradient * x.transpose(), learning_rate);
    bias.apply_gradient(output_gradient.rowwise().sum(), learning_rate);
  }

  void store_tensors(const std::string& prefix, TensorMap& tensors) const {
    const MatrixXf& w = weight.value;
    const auto output_count = static_cast<std::size_t>(w.rows());
    tensors[prefix + "weight"] = {{static_cast<std::size_t>(w.cols()), output_count},
                                  {w.data(), w.data() + w.size()}};
    tensors[prefix + "bias"] = {{output_count},
                                {bias.value.data(), bias.value.data() + output_count}};
  }

  AdamWParameter weight;
  AdamWParameter bias;
};

// Minimises the class-balanced cross-entropy. Gaussian noise on the inputs regularises the fit, as
// training sets are often small.
TensorMap fit_perceptron(const Settings& recipe, const TrainingSet& examples,
                         std::optional<unsigned> seed) {
  constexpr Eigen::Index batch_size = 64;
  const std::size_t step_count =
      std::clamp<std::size_t>(12 * examples.get_example_count() / batch_size, 600, 5000);
  const std::size_t feature_count = examples.vectors.get_column_count();
  const std::size_t hidden_unit_count = get_hidden_unit_count(recipe);
  const std::vector<double> class_weights = examples.compute_class_weights();
  std::mt19937 random_engine(seed.value_or(1));
  TrainableLayer hidden_layer(feature_count, hidden_unit_count, random_engine);
  TrainableLayer output_layer(hidden_unit_count > 0 ? hidden_unit_count : feature_count,
                              examples.class_count, random_engine);
  std::normal_distribution<float> normal_distribution(0, feature_count > 100 ? 0.5F : 0.1F);
  AlignedFloatVector noise(feature_count + 65536);
  for (float& value : noise) value = normal_distribution(random_engine);

  MatrixXf x(feature_count, batch_size);
  std::array<std::size_t, batch_size> labels{};
  for (std::size_t step_index = 0; step_index < step_count; ++step_index) {
    for (Eigen::Index column_index = 0; column_index < batch_size; ++column_index) {
      const std::size_t i = random_engine() % examples.get_example_count();
      const FloatSpan example = examples.vectors[i];
      std::transform(example.begin(), example.end(), &noise[random_engine() % 65536],
                     &x(0, column_index), std::plus{});
      labels[column_index] = examples.origins[i].label;
    }
    const MatrixXf h = hidden_unit_count > 0 ? hidden_layer.forward(x).cwiseMax(0).eval() : x;
    MatrixXf output_gradient = output_layer.forward(h);
    for (Eigen::Index column_index = 0; column_index < batch_size; ++column_index) {
      apply_softmax({&output_gradient(0, column_index), examples.class_count});
      output_gradient(static_cast<Eigen::Index>(labels[column_index]), column_index) -= 1;
      output_gradient.col(column_index) *=
          static_cast<float>(class_weights[labels[column_index]]) / batch_size;
    }
    const float learning_rate =
        0.01F * static_cast<float>(step_count - step_index) / static_cast<float>(step_count);
    if (hidden_unit_count > 0)
      hidden_layer.update_parameters(
          x, (output_layer.weight.value.transpose() * output_gradient).cwiseProduct(h.cwiseSign()),
          learning_rate);
    output_layer.update_parameters(h, output_gradient, learning_rate);
  }

  TensorMap tensors;
  output_layer.store_tensors("", tensors);
  if (hidden_unit_count > 0) hidden_layer.store_tensors("hidden.", tensors);
  return tensors;
}

// AdamW keeps two moments and a gradient for each weight.
FitCost estimate_cost(const Settings& recipe, const FitSize& size) {
  const auto hidden_unit_count = static_cast<double>(get_hidden_unit_count(recipe));
  const double weight_count =
      (size.feature_count + 1) * hidden_unit_count +
      ((hidden_unit_count > 0 ? hidden_unit_count : size.feature_count) + 1) * size.class_count;
  return {weight_count, 3 * sizeof(float) * weight_count};
}

constexpr ClassifierFactory perceptron_factory{
    .load = load_classifier<Perceptron, PerceptronSettings>,
    .fit = fit_perceptron,
    .estimate_cost = estimate_cost,
    .max_feature_count = simd::PackedMatrix::max_row_count};

const bool is_registered =
    get_classifier_registry().register_method(
        {"softmax", "Multinomial logistic regression", {}, perceptron_factory}) &&
    get_classifier_registry().register_method({"mlp", "Multilayer perceptron",
                                               describe_settings<PerceptronSettings>(),
                                               perceptron_factory});

}  // namespace
}  // namespace earmark
