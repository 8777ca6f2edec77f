// Binary logistic regression, by the truncated Newton method (Nocedal and Wright 2006,
// section 7.1).
#include "ml/logistic_regression.hpp"

#include <Eigen/Core>

#include "dsp/simd.hpp"

namespace earmark {
namespace {

using Eigen::ArrayXf;
using Eigen::VectorXf;

/// Solves `multiply`(x) = `target` approximately, by conjugate gradients.
VectorXf solve_linear_system(const auto& multiply, const VectorXf& target) {
  constexpr int max_iteration_count = 30;
  VectorXf solution = VectorXf::Zero(target.size());
  VectorXf residual = target;
  VectorXf direction = target;
  for (int i = 0; i < max_iteration_count && residual.norm() > 0.1F * target.norm(); ++i) {
    const VectorXf product = multiply(direction);
    const float squared_norm = residual.squaredNorm();
    const float step = squared_norm / direction.dot(product);
    solution += step * direction;
    residual -= step * product;
    direction = residual + residual.squaredNorm() / squared_norm * direction;
  }
  return solution;
}

}  // namespace

float LinearFunction::evaluate(FloatSpan features) const {
  return simd::dot(weights, features) + bias;
}

LinearFunction fit_logistic_regression(const std::vector<BinaryExample>& examples,
                                       float l2_penalty) {
  const auto feature_count = std::ssize(examples.front().features);
  // A column is an example's features and a 1 for the bias, negated if the example is negative.
  Eigen::MatrixXf inputs(feature_count + 1, std::ssize(examples));
  ArrayXf example_weights(inputs.cols());
  for (Eigen::Index i = 0; const auto& [features, is_positive, weight] : examples) {
    inputs.col(i) << VectorXf::Map(features.data(), feature_count), 1;
    if (!is_positive) inputs.col(i) *= -1;
    example_weights[i++] = weight;
  }
  VectorXf penalties = VectorXf::Constant(inputs.rows(), l2_penalty);
  penalties[feature_count] = 1e-9F;
  const auto compute_loss = [&](const VectorXf& parameters) {
    const ArrayXf margins = inputs.transpose() * parameters;
    return (example_weights * ((-margins).max(0) + (-margins.abs()).exp().log1p())).sum() +
           penalties.dot(parameters.cwiseAbs2()) / 2;
  };

  VectorXf parameters = VectorXf::Zero(inputs.rows());
  float loss = compute_loss(parameters);
  for (bool has_converged = false; !has_converged;) {
    const ArrayXf errors = 1 / (1 + (inputs.transpose() * parameters).array().min(30).exp());
    const ArrayXf curvatures = example_weights * errors * (1 - errors);
    VectorXf step = solve_linear_system(
        [&](const VectorXf& v) -> VectorXf {
          return inputs * (curvatures * (inputs.transpose() * v).array()).matrix() +
                 penalties.cwiseProduct(v);
        },
        inputs*(example_weights * errors).matrix() - penalties.cwiseProduct(parameters));
    float next_loss = compute_loss(parameters + step);
    for (int i = 0; i < 10 && next_loss > loss; ++i)
      next_loss = compute_loss(parameters + (step /= 2));
    has_converged = !(next_loss < 0.9999F * loss);
    if (next_loss < loss) parameters += step;
    loss = next_loss;
  }
  return {{parameters.data(), parameters.data() + feature_count}, parameters[feature_count]};
}

}  // namespace earmark
