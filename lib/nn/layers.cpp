// Causal neural network layers for streams.
#include "nn/layers.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

#include "dsp/simd.hpp"

namespace earmark {

SharedMatrix load_matrix(const Weights& weights, std::size_t input_count,
                         std::size_t output_count) {
  const FloatSpan bias = weights.get_tensor("bias", {output_count}).values;
  const Tensor& tensor = weights.get_tensor("weight", {input_count, bias.size()});
  static std::mutex mutex;
  static std::map<const Tensor*, std::weak_ptr<const simd::PackedMatrix>> matrix_cache;
  const std::scoped_lock lock(mutex);
  std::erase_if(matrix_cache, [](const auto& entry) { return entry.second.expired(); });
  auto matrix = matrix_cache[&tensor].lock();
  if (!matrix)
    matrix_cache[&tensor] = matrix = std::make_shared<simd::PackedMatrix>(tensor.values, bias);
  return matrix;
}

ResidualConv::ResidualConv(const Weights& weights, std::size_t channel_count, Config config)
    : matrix_(load_matrix(weights, config.tap_count * channel_count, channel_count)),
      config_(config),
      index_mask_(std::bit_ceil((config.tap_count - 1) * config.dilation) - 1),
      history_(channel_count * (index_mask_ + 1)) {}

void ResidualConv::forward(FloatSpan input, std::span<float> output) {
  const std::size_t channel_count = matrix_->column_count;
  const auto stacked_rows = get_scratch_span(stacked_inputs_, input.size() * config_.tap_count);
  const auto get_history_row = [&](std::size_t lag) {
    return &history_[((step_index_ - lag) & index_mask_) * channel_count];
  };
  float* next_tap = stacked_rows.data();
  for (std::size_t offset = 0; offset < input.size(); offset += channel_count, ++step_index_) {
    next_tap = std::copy_n(&input[offset], channel_count, next_tap);
    for (std::size_t tap_index = 1; tap_index < config_.tap_count; ++tap_index)
      next_tap =
          std::copy_n(get_history_row(tap_index * config_.dilation), channel_count, next_tap);
    std::copy_n(&input[offset], channel_count, get_history_row(0));
  }
  copy_values(input, output.data());
  matrix_->multiply(stacked_rows, output, Activation::residual_relu);
}

Gru::Gru(const Weights& weights, std::size_t input_count, Config /*config*/)
    : input_matrix_(load_matrix(weights / "input", input_count)),
      state_((input_matrix_->column_count + 2) / 3),
      hidden_matrix_(load_matrix(weights / "hidden", state_.size(), 3 * state_.size())),
      state_projection_(hidden_matrix_->column_count) {
  // Throws unless the input layer has exactly 3 outputs for each state value.
  weights.get_tensor("input.bias", {hidden_matrix_->column_count});
}

EARMARK_AVX2_CLONES void Gru::update_state(std::span<float> input_projection) {
  const std::size_t n = state_.size();
  if (!has_state_projection_) hidden_matrix_->multiply(state_, state_projection_);
  const auto gates = input_projection.first(2 * n);
  const auto reset_gate = gates.first(n);
  const auto update_gate = gates.last(n);
  const auto candidate_state = input_projection.last(n);
  for (std::size_t i = 0; i < 2 * n; ++i) gates[i] += state_projection_[i];
  simd::sigmoid(gates);
  for (std::size_t i = 0; i < n; ++i)
    candidate_state[i] += reset_gate[i] * state_projection_[2 * n + i];
  simd::tanh(candidate_state);
  for (std::size_t i = 0; i < n; ++i)
    state_[i] = candidate_state[i] + update_gate[i] * (state_[i] - candidate_state[i]);
  // Other layers evict the matrix from the cache between rows, so every second row computes the
  // next row's projection too.
  has_state_projection_ = !has_state_projection_;
  if (has_state_projection_) hidden_matrix_->multiply(state_, state_projection_);
}

void Gru::forward(FloatSpan input, std::span<float> output) {
  auto input_projection = get_scratch_span(input_projections_, 3 * output.size());
  input_matrix_->multiply(input, input_projection);
  for (float* next_row = output.data(); next_row != output.data() + output.size();
       input_projection = input_projection.subspan(3 * state_.size())) {
    update_state(input_projection.first(3 * state_.size()));
    next_row = copy_values(state_, next_row);
  }
}

MeanMaxPool::MeanMaxPool(const Weights& /*weights*/, std::size_t channel_count, Config config)
    : stride_(config.stride), statistics_(2 * channel_count) {}

EARMARK_AVX2_CLONES void MeanMaxPool::accumulate_row(FloatSpan row) {
  const auto means = std::span(statistics_).first(row.size());
  const auto maxima = std::span(statistics_).last(row.size());
  if (phase_ == 0) {
    std::ranges::fill(means, 0.0F);
    std::ranges::fill(maxima, std::numeric_limits<float>::lowest());
  }
  const float weight = 1.0F / static_cast<float>(stride_);
  for (std::size_t i = 0; i < row.size(); ++i) means[i] += row[i] * weight;
  for (std::size_t i = 0; i < row.size(); ++i) maxima[i] = std::max(maxima[i], row[i]);
}

void MeanMaxPool::forward(FloatSpan input, std::span<float> output) {
  float* next_row = output.data();
  for_each_row(input, statistics_.size() / 2, [&](FloatSpan row) {
    accumulate_row(row);
    if (++phase_ < stride_) return;
    next_row = copy_values(statistics_, next_row);
    phase_ = 0;
  });
}

void ActivationLayer::forward(FloatSpan input, std::span<float> output) {
  copy_values(input, output.data());
  apply_function_(output);
}

EARMARK_AVX2_CLONES void apply_relu(std::span<float> values) {
  for (float& value : values) value = std::max(value, 0.0F);
}

}  // namespace earmark
