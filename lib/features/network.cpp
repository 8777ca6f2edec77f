// features=network: the causal network of the built-in models. models/default/network.py defines
// the same network for training. A model's tensors determine the size and the number of its layers.
#include "features/network_stage.hpp"

namespace earmark {
namespace {

/// Appends a convolution for each of `<prefix>1`, `<prefix>2` and so on that `weights` has. Their
/// dilations double. Returns the name of the last layer of `layers`.
std::string append_convolutions(NetworkSpec& layers, const Weights& weights,
                                const std::string& prefix) {
  constexpr std::size_t max_count = 6;
  for (std::size_t index = 0;; ++index) {
    const std::string name = prefix + std::to_string(index + 1);
    if ((weights / name).is_empty()) break;
    if (index == max_count) throw Error("the network has over {} {} layers", max_count, prefix);
    layers.push_back({name, describe_layer<ResidualConv>(
                                {.tap_count = 2, .dilation = std::size_t{1} << index})});
  }
  return layers.back().name;
}

/// If the first layer's matrix is missing or has another size, Network reports that.
std::size_t count_inputs(const Weights& weights) {
  const auto tensors = (weights / "input").get_tensors();
  const auto matrix = tensors.find("weight");
  const bool is_first_release =
      matrix != tensors.end() && !matrix->second->shape.empty() &&
      matrix->second->shape[0] == NetworkInput::first_release_feature_count;
  return is_first_release ? NetworkInput::first_release_feature_count : NetworkInput::feature_count;
}

NetworkFeature describe_network(const Weights& weights) {
  constexpr DenseLayer::Config with_relu{.activation = Activation::relu};
  // The fast path runs at every step.
  NetworkSpec layers{{"input", describe_layer<DenseLayer>(with_relu)}};
  const std::string fast_output = append_convolutions(layers, weights, "fast");
  // The slow path has most of the weights. It runs at every tenth step, or at every fifth in the
  // first release's network, which has no middle layer.
  layers.push_back({"pool", describe_layer<MeanMaxPool>({.stride = 5})});
  if (!(weights / "middle").is_empty()) {
    layers.push_back({"middle", describe_layer<DenseLayer>(with_relu)});
    layers.push_back({"middle-pool", describe_layer<MeanMaxPool>({.stride = 2})});
  }
  layers.push_back({"slow", describe_layer<DenseLayer>(with_relu)});
  const std::string slow_output = append_convolutions(layers, weights, "slow");
  layers.push_back({"gru", describe_layer<Gru>()});
  // The voice path runs at every step, on the fast path's output and the latest GRU state. A third
  // field lists a layer's inputs, which are summed. The default is the previous layer.
  const NetworkSpec voice_layers{
      {"context", describe_layer<DenseLayer>()},
      {"voice0", describe_layer<DenseLayer>(), {fast_output}},
      {"voice-sum", describe_layer<ActivationLayer>(apply_relu), {"voice0", "context"}},
      {"voice1", describe_layer<ResidualConv>({.tap_count = 2, .dilation = 2})},
      {"voice2", describe_layer<ResidualConv>({.tap_count = 3, .dilation = 3})},
      {"voice3", describe_layer<ResidualConv>({.tap_count = 3, .dilation = 9})},
      {"activity", describe_layer<DenseLayer>({.output_count = 2})},
  };
  layers.insert(layers.end(), voice_layers.begin(), voice_layers.end());
  return {.layers = layers,
          .summary_layer_names = {slow_output, "gru"},
          .summary_column_prefix = "network",
          // The log odds of speech for a delayed step, and for this step.
          .head_layer_name = "activity",
          .head_columns = {{"speech-in-hindsight"}, {"speech"}},
          .input_count = count_inputs(weights)};
}

const bool is_registered = register_network<describe_network>(FrameFeature::network, "network",
                                                              "Output of a model's network");

}  // namespace
}  // namespace earmark
