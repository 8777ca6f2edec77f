// Causal neural network layers for streams. The caller must keep their Weights alive.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "base/weights.hpp"
#include "nn/packed_matrix.hpp"

namespace earmark {

/// Returns the first `size` values of `storage`, which grows if necessary and never shrinks.
inline std::span<float> get_scratch_span(AlignedFloatVector& storage, std::size_t size) {
  if (storage.size() < size) storage.resize(size);
  return std::span(storage).first(size);
}

/// Returns the end of the copy. With GCC 12, std::ranges::copy copies a span one value at a time.
inline float* copy_values(FloatSpan source, float* destination) {
  return std::copy_n(source.data(), source.size(), destination);
}

using Activation = simd::PackedMatrix::Activation;
using SharedMatrix = std::shared_ptr<const simd::PackedMatrix>;

/// The matrix for y = x W + b, from the tensors `weight` (inputs x outputs) and `bias`. It is
/// cached, so that all the streams and threads that use a tensor share one packed copy.
SharedMatrix load_matrix(const Weights& weights, std::size_t input_count,
                         std::size_t output_count = Weights::any_length);

/// One layer of a Network, with the state of one stream. A subclass has a `Config` struct, and a
/// constructor that takes its tensors, the number of values in an input row, and a Config.
class Layer {
 public:
  virtual ~Layer() = default;

  /// The number of values in an output row.
  virtual std::size_t get_output_count() const = 0;
  /// The number of input rows for each output row.
  virtual std::size_t get_stride() const { return 1; }
  /// Processes the next rows of the stream. `output` has the size of the rows that they complete.
  /// The results must not depend on how the stream is divided among calls.
  virtual void forward(FloatSpan input, std::span<float> output) = 0;
};

/// A fully connected layer.
class DenseLayer final : public Layer {
 public:
  struct Config {
    Activation activation = Activation::linear;      ///< linear or relu
    std::size_t output_count = Weights::any_length;  ///< by default, that of the tensors
  };

  DenseLayer(const Weights& weights, std::size_t input_count, Config config)
      : matrix_(load_matrix(weights, input_count, config.output_count)),
        activation_(config.activation) {}

  std::size_t get_output_count() const override { return matrix_->column_count; }
  void forward(FloatSpan input, std::span<float> output) override {
    matrix_->multiply(input, output, activation_);
  }

 private:
  SharedMatrix matrix_;
  Activation activation_;
};

/// y[n] = x[n] + relu([x[n], x[n - dilation], x[n - 2 dilation], ...] W + b), with `tap_count`
/// terms. Rows before the start of the stream are 0.
class ResidualConv final : public Layer {
 public:
  struct Config {
    std::size_t tap_count;
    std::size_t dilation;
  };

  ResidualConv(const Weights& weights, std::size_t channel_count, Config config);

  std::size_t get_output_count() const override { return matrix_->column_count; }
  void forward(FloatSpan input, std::span<float> output) override;

 private:
  SharedMatrix matrix_;
  Config config_;
  std::size_t index_mask_;      ///< the number of rows in `history_`, a power of two, minus 1
  AlignedFloatVector history_;  ///< a ring buffer of input rows
  std::size_t step_index_ = 0;
  AlignedFloatVector stacked_inputs_;
};

/// A gated recurrent unit, with PyTorch's equations and order of gates, from the tensors `input.*`
/// and `hidden.*`. It outputs its state after each row.
class Gru final : public Layer {
 public:
  struct Config {};

  Gru(const Weights& weights, std::size_t input_count, Config config);

  std::size_t get_output_count() const override { return state_.size(); }
  void forward(FloatSpan input, std::span<float> output) override;

 private:
  void update_state(std::span<float> input_projection);

  SharedMatrix input_matrix_;
  AlignedFloatVector state_;
  SharedMatrix hidden_matrix_;
  AlignedFloatVector input_projections_;
  AlignedFloatVector state_projection_;
  bool has_state_projection_ = false;  ///< whether `state_projection_` is that of `state_`
};

/// For every `stride` input rows, outputs the mean of each channel and then the maximum of each.
class MeanMaxPool final : public Layer {
 public:
  struct Config {
    std::size_t stride;
  };

  MeanMaxPool(const Weights& weights, std::size_t channel_count, Config config);

  std::size_t get_output_count() const override { return statistics_.size(); }
  std::size_t get_stride() const override { return stride_; }
  void forward(FloatSpan input, std::span<float> output) override;

 private:
  void accumulate_row(FloatSpan row);

  std::size_t stride_;
  std::size_t phase_ = 0;  ///< the number of rows accumulated in `statistics_`
  AlignedFloatVector statistics_;
};

void apply_relu(std::span<float> values);

/// Applies a function to each value.
class ActivationLayer final : public Layer {
 public:
  /// An in-place function, such as apply_relu, simd::sigmoid or simd::tanh.
  using Config = void (*)(std::span<float> values);

  ActivationLayer(const Weights& /*weights*/, std::size_t channel_count, Config apply_function)
      : channel_count_(channel_count), apply_function_(apply_function) {}

  std::size_t get_output_count() const override { return channel_count_; }
  void forward(FloatSpan input, std::span<float> output) override;

 private:
  std::size_t channel_count_;
  Config apply_function_;
};

}  // namespace earmark
