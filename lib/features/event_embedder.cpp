// Runs the sound event network on one stream. models/events/event_network.py defines the same
// network for training.
#include "features/event_embedder.hpp"

#include "dsp/simd.hpp"
#include "nn/conv_2d.hpp"

namespace earmark {
namespace {

constexpr std::size_t frames_per_step = 20;
/// An output of the network describes the step that is this many before its latest input.
constexpr std::size_t lag_step_count = 5;

/// A model's tensors determine the layers' sizes.
NetworkSpec describe_network() {
  // Each block's convolution halves the number of bands.
  constexpr std::array<Conv2d::Config, 4> blocks{{
      {.band_count = 64, .time = {8, 5}, .frequency = {4, 2}},
      {.band_count = 32, .time = {3, 1}, .frequency = {3, 2}},
      {.band_count = 16, .time = {3, 2}, .frequency = {3, 2}},
      {.band_count = 8, .time = {3, 2}, .frequency = {3, 2}},
  }};
  NetworkSpec layers;
  for (std::size_t block_number = 1; const Conv2d::Config& config : blocks)
    layers.push_back({fmt::format("block{}-1", block_number++), describe_layer<Conv2d>(config)});
  constexpr DenseLayer::Config with_relu{.activation = Activation::relu};
  layers.push_back({"projection", describe_layer<DenseLayer>(with_relu)});
  for (std::size_t index = 0; index < 4; ++index) {
    layers.push_back(
        {fmt::format("context{}", index + 1),
         describe_layer<ResidualConv>({.tap_count = 2, .dilation = std::size_t{1} << index})});
  }
  layers.push_back({"embedding", describe_layer<DenseLayer>(with_relu)});
  return layers;
}

}  // namespace

EventEmbedder::EventEmbedder(const Weights& weights)
    : network_(describe_network(), weights, LogMelSpectrum::band_count),
      output_(network_.request_output("embedding")),
      embeddings_(output_.column_count) {}

Duration EventEmbedder::get_latency() const {
  return hops_to_duration(lag_step_count + 1, step_duration) + spectrum_.get_latency();
}

FloatSpan EventEmbedder::push(FloatSpan samples) {
  spectrum_.push(samples, spectrum_rows_);
  append_frames();
  return process_complete_steps();
}

FloatSpan EventEmbedder::drain() {
  spectrum_.drain(spectrum_rows_);
  append_frames();
  // Digital silence completes the last step, and then the steps by which the network lags.
  pending_frames_.append_zero_rows((lag_step_count + 1) * frames_per_step - 1);
  return process_complete_steps();
}

void EventEmbedder::append_frames() {
  for_each_row(spectrum_rows_.get_values(), spectrum_rows_.get_column_count(),
               [&](FloatSpan row) { pending_frames_.append(get_row_features(row)); });
  spectrum_rows_.clear();
}

FloatSpan EventEmbedder::process_complete_steps() {
  embeddings_.clear();
  const std::size_t frame_count =
      pending_frames_.get_row_count() / frames_per_step * frames_per_step;
  if (frame_count == 0) return {};
  network_.forward(pending_frames_.get_values().first(frame_count * LogMelSpectrum::band_count));
  pending_frames_.remove_first_rows(frame_count);
  for_each_row(output_.rows, output_.column_count, [&](FloatSpan row) {
    if (++output_row_count_ <= lag_step_count) return;
    const float scale = 1 / std::sqrt(simd::dot(row, row) + 1e-12F);
    std::ranges::transform(row, embeddings_.append_zero_rows().begin(),
                           [scale](float value) { return scale * value; });
  });
  return embeddings_.get_values();
}

}  // namespace earmark
