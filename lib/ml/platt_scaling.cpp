// Platt scaling: the sigmoid that converts a binary classifier's margin to a probability.
#include "ml/platt_scaling.hpp"

#include <algorithm>
#include <cmath>

namespace earmark {

// Minimises the cross-entropy plus a Gaussian prior by coordinate descent. Each step divides by an
// upper bound of the second derivative, so it always reduces the loss.
PlattSigmoid fit_platt_sigmoid(const std::array<std::vector<double>, 2>& margins,
                               double effective_example_count) {
  constexpr PlattSigmoid prior;
  constexpr double slope_precision = 0.25;
  constexpr double offset_precision = 1;
  constexpr double max_slope = -0.5;
  constexpr int max_iteration_count = 1000;
  if (margins[0].empty() || margins[1].empty()) return prior;

  PlattSigmoid sigmoid;
  // `get_input` returns the derivative of the exponent with respect to the parameter.
  const auto compute_step = [&](double deviation, double precision, const auto& get_input) {
    double gradient = precision * deviation;
    double curvature = precision;
    for (const std::size_t label : {0, 1}) {
      const double weight = effective_example_count / static_cast<double>(margins[label].size());
      for (const double margin : margins[label]) {
        const double exponent = sigmoid.slope * margin + sigmoid.offset;
        const double centred_probability = std::tanh(exponent / 2) / 2;  // Of the second class.
        const double input = get_input(margin);
        gradient += weight * input * (centred_probability + (label == 0 ? 0.5 : -0.5));
        // The bound of Jaakkola and Jordan.
        curvature += weight * input * input *
                     (std::abs(exponent) < 1e-6 ? 0.25 : centred_probability / exponent);
      }
    }
    return -gradient / curvature;
  };
  for (int i = 0; i < max_iteration_count; ++i) {
    const PlattSigmoid previous = sigmoid;
    sigmoid.slope = std::min(
        max_slope, sigmoid.slope + compute_step(sigmoid.slope - prior.slope, slope_precision,
                                                [](double margin) { return margin; }));
    sigmoid.offset += compute_step(sigmoid.offset - prior.offset, offset_precision,
                                   [](double /*margin*/) { return 1.0; });
    if (std::hypot(sigmoid.slope - previous.slope, sigmoid.offset - previous.offset) < 1e-3) break;
  }
  return sigmoid;
}

}  // namespace earmark
