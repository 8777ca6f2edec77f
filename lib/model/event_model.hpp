// A loaded model of sound events.
#pragma once

#include "features/event_embedder.hpp"
#include "ml/logistic_regression.hpp"
#include "model/model_file.hpp"

namespace earmark {

struct EventClass {
  std::string name;
  LinearFunction log_odds;  ///< of an embedding
};

/// A network that embeds each step of audio, and an independent logistic regression on that
/// embedding for each class. It is immutable, so streams can share it.
class EventModel {
 public:
  static constexpr std::size_t min_class_count = 1;

  /// Throws if `file` is invalid, or is a model of another tier.
  explicit EventModel(ModelFile file);

  const ModelFile& get_file() const { return file_; }
  const Weights& get_weights() const { return file_.weights; }
  const std::vector<std::string>& get_classes() const { return file_.classes; }
  std::size_t get_embedding_size() const { return classifier_->row_count; }

  std::unique_ptr<EventEmbedder> make_embedder() const;
  /// Appends a row to `probabilities` for each of `embeddings`, in the order of get_classes().
  void predict(FloatSpan embeddings, RowBuffer& probabilities) const;
  EventClass get_class(std::size_t class_index) const;
  /// Returns a model with the same network.
  ModelFile replace_classes(const std::vector<EventClass>& classes) const;

 private:
  ModelFile file_;
  /// Never run. It keeps the layers' packed weights cached while the model exists.
  std::unique_ptr<EventEmbedder> weight_cache_embedder_;
  SharedMatrix classifier_;
};

}  // namespace earmark
