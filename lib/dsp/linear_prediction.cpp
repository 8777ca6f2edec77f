// The autocorrelation method of linear prediction (Pohjalainen 2007, section 3.3.2).
#include "dsp/linear_prediction.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/algorithms.hpp"

namespace earmark {
namespace {

/// The sum of c[k] cos(k w), from x = cos w, by Clenshaw's recurrence.
double evaluate_cosine_series(const DoubleVector& c, double x) {
  double b1 = 0;
  double b2 = 0;
  for (std::size_t k = c.size() - 1; k > 0; --k) b2 = std::exchange(b1, c[k] + 2 * x * b1 - b2);
  return c[0] + x * b1 - b2;
}

/// Returns the line spectral polynomial P (`sign` = 1) or Q (`sign` = -1) as the coefficients of a
/// cosine series, with its roots at 0 and pi divided out.
DoubleVector make_lsp_polynomial(const DoubleVector& coefficients, double sign) {
  DoubleVector a{1};
  for (const double value : coefficients) a.push_back(-value);
  a.push_back(0);
  auto p = generate_values<DoubleVector>(
      a.size(), [&](std::size_t k) { return a[k] + sign * a[a.size() - 1 - k]; });
  const auto deflate_root = [&](double root) {
    p.pop_back();
    for (std::size_t k = 1; k < p.size(); ++k) p[k] += root * p[k - 1];
  };
  if (sign < 0) deflate_root(1);
  if (p.size() % 2 == 0) deflate_root(-1);
  p.erase(p.begin(), p.begin() + std::ssize(p) / 2);
  p.front() /= 2;
  return p;
}

}  // namespace

// In double precision, since the equations of a steep spectrum are badly conditioned.
DoubleVector compute_autocorrelation(FloatSpan samples, std::size_t max_lag) {
  const DoubleVector x(samples.begin(), samples.end());
  DoubleVector sums(max_lag + 1);
  for (std::size_t lag = 0; lag < std::min(sums.size(), x.size()); ++lag) {
    sums[lag] = std::transform_reduce(x.begin() + static_cast<std::ptrdiff_t>(lag), x.end(),
                                      x.begin(), 0.0);
  }
  return sums;
}

LpcModel::LpcModel(const DoubleVector& autocorrelation)
    : coefficients(autocorrelation.size() - 1),
      reflection_coefficients(coefficients),
      residual_energy(autocorrelation[0] * (1 + 1e-10) + 1e-20) {
  DoubleVector& a = coefficients;
  for (std::size_t i = 0; i < a.size(); ++i) {
    double error = autocorrelation[i + 1];
    for (std::size_t j = 0; j < i; ++j) error -= a[j] * autocorrelation[i - j];
    const double k = reflection_coefficients[i] = a[i] =
        std::clamp(error / residual_energy, -1 + 1e-9, 1 - 1e-9);
    for (std::size_t j = 0; 2 * j < i; ++j) {
      const double low = a[j];
      const double high = a[i - 1 - j];
      a[j] = low - k * high;
      a[i - 1 - j] = high - k * low;
    }
    residual_energy *= 1 - k * k;
  }
}

void LpcModel::compute_cepstrum(std::span<float> out) const {
  const auto a = [&](std::size_t k) { return k <= coefficients.size() ? coefficients[k - 1] : 0; };
  out[0] = static_cast<float>(std::log(residual_energy) / 2);
  for (std::size_t n = 1; n < out.size(); ++n) {
    double sum = 0;
    for (std::size_t m = 1; m < n; ++m) sum += static_cast<double>(m) * out[m] * a(n - m);
    out[n] = static_cast<float>(a(n) + sum / static_cast<double>(n));
  }
}

// The roots of P and Q alternate, so one scan from 0 to pi brackets them all for bisection.
void LpcModel::compute_line_spectral_frequencies(std::span<float> out) const {
  constexpr std::size_t grid_step_count = 256;
  static const auto grid = generate_values<DoubleVector>(grid_step_count + 1, [](std::size_t i) {
    return std::cos(std::numbers::pi * static_cast<double>(i) / grid_step_count);
  });
  const std::array polynomials{make_lsp_polynomial(coefficients, 1),
                               make_lsp_polynomial(coefficients, -1)};
  double x = 1;
  std::size_t grid_index = 1;
  for (std::size_t root_index = 0; root_index < out.size(); ++root_index) {
    const auto is_positive = [&](double cosine) {
      return evaluate_cosine_series(polynomials[root_index % 2], cosine) > 0;
    };
    const bool starts_positive = is_positive(x);
    while (grid_index < grid_step_count && is_positive(grid[grid_index]) == starts_positive)
      x = grid[grid_index++];
    double bracket_end = grid[grid_index];
    for (int iteration = 0; iteration < 14; ++iteration) {
      const double midpoint = (x + bracket_end) / 2;
      (is_positive(midpoint) == starts_positive ? x : bracket_end) = midpoint;
    }
    out[root_index] = static_cast<float>(std::acos(x));
  }
}

}  // namespace earmark
