// Multiplies vectors by a fixed matrix.
#pragma once

#include <algorithm>
#include <span>

#include "base/row_buffer.hpp"
#include "dsp/simd.hpp"

namespace earmark {

class LinearTransform {
 public:
  /// `compute_weight(input_index, output_index)` returns one element of the matrix.
  LinearTransform(std::size_t input_count, std::size_t output_count, const auto& compute_weight)
      : output_count_(output_count),
        outputs_((output_count + 15) / 16 * 16),
        weights_(input_count * outputs_.size()) {
    for (std::size_t i = 0; i < input_count; ++i) {
      for (std::size_t j = 0; j < output_count; ++j)
        weights_[i * outputs_.size() + j] = static_cast<float>(compute_weight(i, j));
    }
  }

  /// The result is valid until the next call.
  std::span<float> apply(FloatSpan x) {
    std::ranges::fill(outputs_, 0.0F);
    simd::add_matrix_product(x, weights_, outputs_);
    return std::span(outputs_).first(output_count_);
  }

 private:
  std::size_t output_count_;
  AlignedFloatVector outputs_;  ///< padded to whole SIMD vectors
  AlignedFloatVector weights_;
};

}  // namespace earmark
