// Binary logistic regression with weighted examples.
#pragma once

#include "base/row_buffer.hpp"

namespace earmark {

struct LinearFunction {
  AlignedFloatVector weights;
  float bias = 0;

  float evaluate(FloatSpan features) const;
};

struct BinaryExample {
  FloatSpan features;
  bool is_positive;
  float weight;
};

/// Returns the log odds that minimise the weighted sum of the examples' cross-entropies, plus
/// `l2_penalty` / 2 times the squared norm of the weights. Requires examples of both classes.
LinearFunction fit_logistic_regression(const std::vector<BinaryExample>& examples,
                                       float l2_penalty);

}  // namespace earmark
