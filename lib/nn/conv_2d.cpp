// A convolution over time and frequency, which is causal in time.
#include "nn/conv_2d.hpp"

namespace earmark {

Conv2d::Conv2d(const Weights& weights, std::size_t input_count, Config config)
    : config_(config),
      channel_count_(input_count / config.band_count),
      matrix_(load_matrix(weights,
                          config.time.tap_count * config.frequency.tap_count * channel_count_)),
      history_((config.band_count + 2) * channel_count_),
      patches_(config.band_count / config.frequency.stride * matrix_->row_count) {
  history_.resize(config.time.tap_count);
}

void Conv2d::forward(FloatSpan input, std::span<float> output) {
  for_each_row(input, config_.band_count * channel_count_, [&](FloatSpan row) {
    copy_values(row, &history_.get_row(step_count_ % config_.time.tap_count)[channel_count_]);
    if (++step_count_ % config_.time.stride != 0) return;
    compute_row(output.first(get_output_count()));
    output = output.subspan(get_output_count());
  });
}

void Conv2d::compute_row(std::span<float> output_row) {
  const std::size_t run_length = config_.frequency.tap_count * channel_count_;
  for (std::size_t tap_index = 0; tap_index < config_.time.tap_count; ++tap_index) {
    const float* source = history_[(step_count_ + tap_index) % config_.time.tap_count].data();
    for (std::size_t offset = tap_index * run_length; offset < patches_.size();
         offset += matrix_->row_count, source += config_.frequency.stride * channel_count_)
      std::copy_n(source, run_length, &patches_[offset]);
  }
  matrix_->multiply(patches_, output_row, Activation::relu);
}

}  // namespace earmark
