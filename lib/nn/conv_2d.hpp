// A convolution over time and frequency, which is causal in time.
#pragma once

#include "nn/layers.hpp"

namespace earmark {

/// A row holds the channels of each band in turn. The output is relu(patch W + b), where a patch is
/// indexed by [step, oldest first][band][channel], and ends at the last row of a stride. Rows
/// before the start of the stream, and one band beyond each edge, are 0.
class Conv2d final : public Layer {
 public:
  struct Axis {
    std::size_t tap_count;
    std::size_t stride;
  };

  struct Config {
    std::size_t band_count;  ///< of the input; a multiple of `frequency.stride`
    Axis time;               ///< `tap_count` is at least `stride`
    Axis frequency;          ///< `tap_count` is at most `stride` + 2
  };

  Conv2d(const Weights& weights, std::size_t input_count, Config config);

  std::size_t get_output_count() const override {
    return config_.band_count / config_.frequency.stride * matrix_->column_count;
  }
  std::size_t get_stride() const override { return config_.time.stride; }
  void forward(FloatSpan input, std::span<float> output) override;

 private:
  void compute_row(std::span<float> output_row);

  Config config_;
  std::size_t channel_count_;
  SharedMatrix matrix_;
  RowBuffer history_;  ///< a ring buffer of the last `time.tap_count` input rows, padded
  std::size_t step_count_ = 0;
  AlignedFloatVector patches_;  ///< those of one output row
};

}  // namespace earmark
