// The multivariate normal distribution (Pohjalainen 2007, section 4.1.1).
#include "ml/gaussian.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {

Moments::Moments(std::size_t dimension, CovarianceType covariance_type)
    : sums_(dimension),
      product_sums_(covariance_type == CovarianceType::full ? dimension * dimension : dimension) {}

void Moments::accumulate(FloatSpan x, double weight) {
  const std::size_t dimension = sums_.size();
  total_weight_ += weight;
  for (std::size_t i = 0; i < dimension; ++i) sums_[i] += weight * x[i];
  if (product_sums_.size() == dimension) {
    for (std::size_t i = 0; i < dimension; ++i) product_sums_[i] += weight * x[i] * x[i];
    return;
  }
  for (std::size_t i = 0; i < dimension; ++i) {
    const double weighted_value = weight * x[i];
    for (std::size_t j = i; j < dimension; ++j)
      product_sums_[i * dimension + j] += weighted_value * x[j];
  }
}

void Moments::accumulate(const Moments& other) {
  total_weight_ += other.total_weight_;
  std::transform(sums_.begin(), sums_.end(), other.sums_.begin(), sums_.begin(), std::plus{});
  std::transform(product_sums_.begin(), product_sums_.end(), other.product_sums_.begin(),
                 product_sums_.begin(), std::plus{});
}

AlignedFloatVector Moments::compute_mean() const {
  return transform_to<AlignedFloatVector>(
      sums_, [&](double sum) { return static_cast<float>(sum / std::max(total_weight_, 1e-30)); });
}

Gaussian::Gaussian(const Moments& moments, double variance_floor)
    : dimension_(moments.sums_.size()), packed_parameters_(moments.compute_mean()) {
  const auto dimension = static_cast<Eigen::Index>(dimension_);
  const double total_weight = std::max(moments.total_weight_, 1e-30);
  const auto compute_variance = [&](std::size_t i, std::size_t product_index) {
    const double mean_square = moments.product_sums_[product_index] / total_weight;
    return std::max(mean_square - std::pow(moments.sums_[i] / total_weight, 2), 0.0) +
           variance_floor + 1e-12 * mean_square;
  };
  if (moments.product_sums_.size() == dimension_) {
    for (std::size_t i = 0; i < dimension_; ++i)
      packed_parameters_.push_back(static_cast<float>(1 / std::sqrt(compute_variance(i, i))));
  } else {
    const Eigen::VectorXd mean =
        Eigen::VectorXd::Map(moments.sums_.data(), dimension) / total_weight;
    Eigen::MatrixXd covariance =
        Eigen::MatrixXd::Map(moments.product_sums_.data(), dimension, dimension) / total_weight -
        mean.lazyProduct(mean.transpose());
    for (Eigen::Index i = 0; i < dimension; ++i)
      covariance(i, i) = compute_variance(i, i * dimension + i);
    const Eigen::MatrixXd inverse_cholesky =
        covariance.llt().matrixL().solve(Eigen::MatrixXd::Identity(dimension, dimension));
    for (const double value : inverse_cholesky.reshaped<Eigen::RowMajor>())
      packed_parameters_.push_back(static_cast<float>(value));
  }
  accumulate_log_variances();
}

Gaussian::Gaussian(FloatSpan packed_parameters, std::size_t dimension)
    : dimension_(dimension),
      packed_parameters_(packed_parameters.begin(), packed_parameters.end()) {
  accumulate_log_variances();
}

void Gaussian::accumulate_log_variances() {
  cumulative_log_variances_ = {0};
  for (std::size_t i = 0; i < dimension_; ++i) {
    const float scale =
        packed_parameters_[dimension_ + (has_full_covariance() ? i * dimension_ + i : i)];
    cumulative_log_variances_.push_back(cumulative_log_variances_.back() -
                                        2 * std::log(std::abs(scale) + 1e-30));
  }
}

AlignedFloatVector Gaussian::whiten_vector(FloatSpan x) const {
  AlignedFloatVector z(dimension_);
  std::ranges::transform(x, FloatSpan(packed_parameters_).first(dimension_), z.begin(),
                         std::minus{});
  const FloatSpan whitening_matrix = FloatSpan(packed_parameters_).subspan(dimension_);
  if (!has_full_covariance())
    std::ranges::transform(z, whitening_matrix, z.begin(), std::multiplies{});
  for (std::size_t i = has_full_covariance() ? dimension_ : 0; i-- > 0;) {
    z[i] =
        std::transform_reduce(z.data(), z.data() + i + 1, &whitening_matrix[i * dimension_], 0.0F);
  }
  return z;
}

// The factor is triangular, so each coordinate is already conditioned on those before it.
double Gaussian::compute_log_density(FloatSpan x, std::size_t conditioning_size) const {
  const AlignedFloatVector z = whiten_vector(x);
  const FloatSpan residual = FloatSpan(z).subspan(conditioning_size);
  return -(simd::dot(residual, residual) + get_log_determinant(conditioning_size) +
           static_cast<double>(residual.size()) * std::log(2 * std::numbers::pi)) /
         2;
}

double Gaussian::compute_log_likelihood(const Moments& moments) const {
  double squared_distance_sum = 0;
  for (std::size_t i = 0; i < dimension_; ++i) {
    const double mean = packed_parameters_[i];
    squared_distance_sum += std::pow(packed_parameters_[dimension_ + i], 2) *
                            (moments.product_sums_[i] - 2 * mean * moments.sums_[i] +
                             moments.total_weight_ * mean * mean);
  }
  return moments.total_weight_ *
             compute_log_density(FloatSpan(packed_parameters_).first(dimension_)) -
         squared_distance_sum / 2;
}

double apply_softmax(std::span<float> log_weights) {
  const float max_log_weight = std::ranges::max(log_weights);
  for (float& value : log_weights)
    value = value == -INFINITY ? 0 : std::exp(std::max(value - max_log_weight, -60.0F));
  const float total = simd::sum(log_weights);
  for (float& value : log_weights) value /= total;
  return 1.0 * max_log_weight + std::log(total);
}

}  // namespace earmark
