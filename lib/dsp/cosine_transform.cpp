// Cosine transforms, computed as matrix products.
#include "dsp/cosine_transform.hpp"

#include <cmath>
#include <numbers>

#include "base/error.hpp"

namespace earmark {

CosineTransform::CosineTransform(std::size_t input_length, std::size_t coefficient_count)
    : transform_(input_length, coefficient_count,
                 [band_count = static_cast<double>(input_length)](std::size_t k, std::size_t l) {
                   const double angle =
                       static_cast<double>(l * (2 * k + 1)) * std::numbers::pi / (2 * band_count);
                   return std::sqrt((l == 0 ? 1 : 2) / band_count) * std::cos(angle);
                 }) {
  if (coefficient_count > input_length) {
    throw Error("coefficients is {}, but there are {} bands", coefficient_count, input_length);
  }
}

void CosineTransform::apply(FloatSpan x, std::span<float> coefficients) {
  std::copy_n(transform_.apply(x).begin(), coefficients.size(), coefficients.begin());
}

RowBuffer make_even_idft_basis(std::size_t bin_count, std::size_t output_count) {
  const auto half_size = static_cast<double>(bin_count - 1);
  RowBuffer basis(bin_count);
  for (std::size_t n = 0; n < output_count; ++n) {
    const auto row = basis.append_zero_rows();
    for (std::size_t k = 0; k < bin_count; ++k)
      row[k] = static_cast<float>(
          std::cos(std::numbers::pi * static_cast<double>(n * k) / half_size) / half_size);
    row.front() /= 2;
    row.back() /= 2;
  }
  return basis;
}

}  // namespace earmark
