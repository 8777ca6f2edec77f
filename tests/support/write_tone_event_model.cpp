// Writes a model of sound events whose output follows from its construction, to the path in
// argv[1].
//
// Its classes `low-tone` and `high-tone` are present in each 0.2 s step that ends with a sine of
// 700 Hz or 3900 Hz, of amplitude 0.3. Quiet audio, such as speech at -30 dBFS, has neither.
#include <fstream>

#include "model/model_file.hpp"

using namespace earmark;

namespace {

struct Connection {
  std::size_t input_index;
  std::size_t output_index;
  float weight = 1;
};

void add_layer(TensorMap& tensors, const std::string& name, std::size_t input_count,
               const AlignedFloatVector& biases, const std::vector<Connection>& connections) {
  AlignedFloatVector weights(input_count * biases.size());
  for (const auto& [input_index, output_index, weight] : connections)
    weights[input_index * biases.size() + output_index] = weight;
  tensors[name + ".weight"] = {{input_count, biases.size()}, weights};
  tensors[name + ".bias"] = {{biases.size()}, biases};
}

}  // namespace

int main(int /*argc*/, char** argv) {
  TensorMap tensors;
  // The blocks select the mel bands 0, 16, 32 and 48, and subtract a threshold from their levels.
  add_layer(tensors, "network.block1-1", 32, {-18}, {{25, 0, 0.5}, {21, 0, 0.5}});
  for (const char* name : {"network.block2-1", "network.block3-1", "network.block4-1"})
    add_layer(tensors, name, 9, {0}, {{7, 0}});
  // Channels 4 and 5 get the bands 16 and 48, delayed by the network's lag of 1 + 4 steps.
  const AlignedFloatVector zeros(6);
  add_layer(tensors, "network.projection", 4, zeros, {{1, 0}, {3, 1}});
  add_layer(tensors, "network.context1", 12, zeros, {{6, 2}, {7, 3}});
  add_layer(tensors, "network.context2", 12, zeros, {});
  add_layer(tensors, "network.context3", 12, zeros, {{8, 4}, {9, 5}});
  add_layer(tensors, "network.context4", 12, zeros, {});
  add_layer(tensors, "network.embedding", 6, {0, 0, 0.1F}, {{4, 0}, {5, 1}});
  add_layer(tensors, "classifier", 3, {-10, -10}, {{0, 0, 60}, {1, 1, 60}});
  std::ofstream(argv[1], std::ios::binary)
      << ModelFile{ModelFile::make_event_recipe(), {"low-tone", "high-tone"}, Weights(tensors)}
             .serialise();
}
