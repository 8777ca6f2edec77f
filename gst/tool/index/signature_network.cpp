// The network behind an index's signatures: the default model of the release that made them.
#include "tool/index/signature_network.hpp"

#include "features/frame_features.hpp"
#include "search/audio_signature.hpp"

namespace earmark::tool {
namespace {

SharedNetwork load_builtin_network(const std::string& name) {
  const SharedModel model = load_model(name);
  return std::make_shared<SignatureNetwork>(
      SignatureNetwork{model->get_weights().compute_hash(), read_builtin_model(name), model});
}

bool has_key(const SignatureNetwork& network, const std::string& key) {
  return key == network.hash || key == compute_network_hash(network.model->get_weights());
}

}  // namespace

const SharedNetwork& get_default_network() {
  static const SharedNetwork network = load_builtin_network("default");
  return network;
}

SharedNetwork find_builtin_network(const std::string& key) {
  if (has_key(*get_default_network(), key)) return get_default_network();
  static const SharedNetwork format_1_network = load_builtin_network("network-1");
  return has_key(*format_1_network, key) ? format_1_network : nullptr;
}

SharedNetwork parse_network(const std::string& key, std::string_view file_bytes) {
  SharedNetwork network = get_default_network();
  if (file_bytes != network->file_bytes) {
    const auto model = std::make_shared<const Model>(ModelFile::parse(file_bytes));
    SignatureExtractor::check_model(*model);
    network = std::make_shared<SignatureNetwork>(
        SignatureNetwork{model->get_weights().compute_hash(), std::string(file_bytes), model});
  }
  if (!has_key(*network, key)) throw Error("its tensors have the hash {:.8}", network->hash);
  return network;
}

}  // namespace earmark::tool
