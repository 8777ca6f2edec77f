// The network behind an index's signatures: the default model of the release that made them.
#pragma once

#include "engine/model_loader.hpp"

namespace earmark::tool {

struct SignatureNetwork {
  std::string hash;        ///< of all the weights, since a signature uses the classifier too
  std::string file_bytes;  ///< the model's file
  SharedModel model;
};

using SharedNetwork = std::shared_ptr<const SignatureNetwork>;

/// That of this release's default model, which a new index gets.
const SharedNetwork& get_default_network();

// An index refers to a network by a key. That is its `hash`, or in the rows of earlier releases
// compute_network_hash(), which is the same for models that differ only in their classifiers.

/// The default network, or that of index format 1, which did not store it. Null if `key` is that
/// of neither.
SharedNetwork find_builtin_network(const std::string& key);

/// Throws if `file_bytes` is corrupt, or is not a suitable model with this `key`.
SharedNetwork parse_network(const std::string& key, std::string_view file_bytes);

}  // namespace earmark::tool
