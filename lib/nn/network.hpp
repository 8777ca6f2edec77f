// Runs a causal neural network that is described as a list of layers.
//
//     const NetworkSpec spec{
//         {"embedding", describe_layer<DenseLayer>({.activation = Activation::relu})},
//         {"gru", describe_layer<Gru>()},
//         {"logits", describe_layer<DenseLayer>({.output_count = 2})},
//     };
//     Network network(spec, weights, feature_count);
//     const LayerOutput& logits = network.request_output("logits");
//     network.forward(feature_rows);
//     const FloatSpan first_logits = logits.get_latest_row(0);
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nn/layers.hpp"

namespace earmark {

using LayerFactory =
    std::function<std::unique_ptr<Layer>(const Weights& weights, std::size_t input_count)>;

template <typename LayerType>
LayerFactory describe_layer(typename LayerType::Config config = {}) {
  return [=](const Weights& weights, std::size_t input_count) {
    return std::make_unique<LayerType>(weights, input_count, config);
  };
}

struct LayerSpec {
  std::string name;  ///< The layer's tensors are `<name>.*`, and their shapes give its size.
  LayerFactory make_layer;
  /// The earlier layers whose outputs are summed to give this layer's input. The sum has the row
  /// rate of the first, and uses the latest row of each other one. If empty, the input is the
  /// previous layer's output, or for the first layer the network's input.
  std::vector<std::string> input_names = {};
};

using NetworkSpec = std::vector<LayerSpec>;

/// The output of one layer in the last call of Network::forward(). A step is one row of the
/// network's input.
struct LayerOutput {
  std::size_t column_count;
  std::uint32_t stride = 1;  ///< the number of steps for each row
  std::uint32_t phase = 0;   ///< the number of steps before the call, modulo `stride`
  FloatSpan rows = {};
  AlignedFloatVector previous_row = AlignedFloatVector(column_count);  ///< the one before `rows`

  /// The most recent row that is complete at step `step_index` of the call. It is zeros before the
  /// layer's first row, and if the layer is not evaluated.
  FloatSpan get_latest_row(std::size_t step_index) const {
    // A 32-bit division is several times faster on older processors.
    const std::size_t row_count = static_cast<std::uint32_t>(phase + step_index + 1) / stride;
    if (row_count == 0 || rows.empty()) return previous_row;
    return rows.subspan((row_count - 1) * column_count, column_count);
  }
};

/// A network with the state of one stream. It allocates only when a batch gives a layer more rows
/// than any earlier batch did.
class Network {
 public:
  /// Throws if a tensor of any layer is missing or has the wrong shape.
  Network(const NetworkSpec& spec, Weights weights, std::size_t input_count);

  /// The result is valid for the network's lifetime, and forward() updates it.
  const LayerOutput& get_output(const std::string& layer_name) const {
    return nodes_[find_node_index(layer_name)].output;
  }
  /// Like get_output(), and makes forward() evaluate the layer. Layers on which no requested output
  /// depends are skipped. Call it before the first forward().
  const LayerOutput& request_output(const std::string& layer_name);

  /// Processes the next steps. Each layer processes all of them in one batch, which is several
  /// times faster than single steps and gives identical results.
  void forward(FloatSpan input_rows);

 private:
  struct Node {
    std::string name;
    LayerOutput output;
    std::unique_ptr<Layer> layer = {};
    std::vector<std::size_t> input_indices = {};
    bool is_evaluated = false;
    AlignedFloatVector storage = {};  ///< of `output.rows`
  };

  std::size_t find_node_index(const std::string& layer_name) const;
  void enable_node(std::size_t node_index);
  FloatSpan sum_inputs(const Node& node);

  Weights weights_;
  std::vector<Node> nodes_;  ///< The first is the network's input, and has no layer.
  std::size_t previous_step_count_ = 0;
  AlignedFloatVector input_sum_;
};

}  // namespace earmark
