// Cosine transforms, computed as matrix products.
#pragma once

#include "base/row_buffer.hpp"
#include "dsp/linear_transform.hpp"

namespace earmark {

/// The first coefficients of the orthonormal DCT-II (Chu 2008, eq. 6.2).
class CosineTransform {
 public:
  CosineTransform(std::size_t input_length, std::size_t coefficient_count);

  void apply(FloatSpan x, std::span<float> coefficients);

 private:
  LinearTransform transform_;
};

/// Returns the matrix whose rows give the first `output_count` values of the inverse DFT of a real,
/// even spectrum, which has `bin_count` bins from 0 Hz to the Nyquist frequency.
RowBuffer make_even_idft_basis(std::size_t bin_count, std::size_t output_count);

}  // namespace earmark
