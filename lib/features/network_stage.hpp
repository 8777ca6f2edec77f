// The stage that runs any network on the features of NetworkInput. features/network.cpp is an
// example of its use.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "features/frame_features.hpp"
#include "features/network_input.hpp"
#include "nn/network.hpp"

namespace earmark {

/// A frame feature that a network computes. One step is a pair of spectrum frames. Its output row
/// holds the latest row of each summary layer, then that of the head, then the mean energy.
struct NetworkFeature {
  NetworkSpec layers;
  /// The layers whose outputs form an embedding of the recent audio.
  std::vector<std::string> summary_layer_names;
  std::string summary_column_prefix;  ///< A number is appended to it for each column.
  /// A layer with named outputs, which enable_summaries_only() skips. Empty if there is none.
  std::string head_layer_name = {};
  Columns head_columns = {};
  std::size_t input_count = NetworkInput::feature_count;  ///< The network takes the first features.
};

/// Throws unless `recipe` has the spectrum of NetworkInput, and `weights` suit the layers.
std::unique_ptr<Stage> make_network_stage(NetworkFeature feature, const Settings& recipe,
                                          const RowType& input, const Weights& weights);

/// Returns `recipe` with a setting that makes a network omit its summary columns, which are most of
/// each row. The setting is for running a model, and is never stored.
Settings enable_head_only(Settings recipe);

/// Like register_frame_feature(), and makes uses_network() true for a recipe that has `feature`.
bool register_network_factory(FrameFeature feature, const char* name, const char* help,
                              StageFactory factory);

template <NetworkFeature (*describe_network)(const Weights&)>
bool register_network(FrameFeature feature, const char* name, const char* help) {
  return register_network_factory(
      feature, name, help,
      [](const Settings& recipe, const RowType& input, const Weights& weights) {
        return make_network_stage(describe_network(weights), recipe, input, weights);
      });
}

}  // namespace earmark
