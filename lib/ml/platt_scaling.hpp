// Platt scaling: the sigmoid that converts a binary classifier's margin to a probability.
#pragma once

#include <array>
#include <vector>

namespace earmark {

/// The first class's probability is 1 / (1 + exp(slope * margin + offset)).
struct PlattSigmoid {
  double slope = -3;
  double offset = 0;
};

/// Fits the held-out `margins` of two classes, which get equal weight whatever their sizes. The
/// default sigmoid is the prior, against which each class counts as `effective_example_count`
/// independent examples. The slope is always negative, so the decision is never inverted.
PlattSigmoid fit_platt_sigmoid(const std::array<std::vector<double>, 2>& margins,
                               double effective_example_count);

}  // namespace earmark
