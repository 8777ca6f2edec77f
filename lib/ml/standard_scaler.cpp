// Feature standardisation.
#include "ml/standard_scaler.hpp"

#include <cmath>

#include "base/algorithms.hpp"

namespace earmark {

TensorMap StandardScaler::fit(FloatSpan vectors, std::size_t feature_count) {
  const double vector_count =
      static_cast<double>(vectors.size()) / static_cast<double>(feature_count);
  DoubleVector means(feature_count);
  for_each_row(vectors, feature_count,
               [&](FloatSpan x) { std::ranges::transform(means, x, means.begin(), std::plus{}); });
  for (double& mean : means) mean /= vector_count;
  DoubleVector squared_deviation_sums(feature_count);
  for_each_row(vectors, feature_count, [&](FloatSpan x) {
    for (std::size_t i = 0; i < feature_count; ++i)
      squared_deviation_sums[i] += std::pow(x[i] - means[i], 2);
  });
  const auto scale_factors = generate_values<AlignedFloatVector>(feature_count, [&](std::size_t i) {
    const double standard_deviation = std::sqrt(squared_deviation_sums[i] / vector_count);
    const bool has_variance = standard_deviation > 1e-6 * std::abs(means[i]) + 1e-20;
    return has_variance ? static_cast<float>(1 / standard_deviation) : 0;
  });
  return {{"mean", {{feature_count}, {means.begin(), means.end()}}},
          {"factor", {{feature_count}, scale_factors}}};
}

StandardScaler::StandardScaler(const Weights& weights, std::size_t feature_count)
    : means_(weights.get_tensor("mean", {feature_count}).values),
      scale_factors_(weights.get_tensor("factor", {feature_count}).values) {}

void StandardScaler::transform(std::span<float> features) const {
  for (; !features.empty(); features = features.subspan(means_.size())) {
    for (std::size_t i = 0; i < means_.size(); ++i)
      features[i] = std::clamp((features[i] - means_[i]) * scale_factors_[i], -3.0F, 3.0F);
  }
}

TensorMap standardise_vectors(RowBuffer& vectors, std::size_t feature_count) {
  TensorMap scaler_tensors = StandardScaler::fit(vectors.get_values(), feature_count);
  const StandardScaler scaler(Weights(scaler_tensors), feature_count);
  for (std::size_t i = 0; i < vectors.get_row_count(); ++i) scaler.transform(vectors.get_row(i));
  return scaler_tensors;
}

}  // namespace earmark
