// A loaded model of sound events.
#include "model/event_model.hpp"

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {

EventModel::EventModel(ModelFile file) : file_(std::move(file)) {
  if (!file_.is_event_model()) {
    throw Error(
        "it is a model of classes, not of sound events: use it with `earmark label` or "
        "audioclassifier, or train one with `earmark train --events`");
  }
  if (file_.recipe != ModelFile::make_event_recipe())
    throw Error("the recipe has unknown settings, which need a later Earmark");
  check_class_names(get_classes(), min_class_count);
  weight_cache_embedder_ = make_embedder();
  classifier_ = load_matrix(get_weights() / "classifier",
                            weight_cache_embedder_->get_embedding_size(), get_classes().size());
}

std::unique_ptr<EventEmbedder> EventModel::make_embedder() const {
  return std::make_unique<EventEmbedder>(get_weights() / "network");
}

EventClass EventModel::get_class(std::size_t class_index) const {
  const std::size_t class_count = get_classes().size();
  const Tensor& weight =
      get_weights().get_tensor("classifier.weight", {get_embedding_size(), class_count});
  const auto get_weight = [&](std::size_t i) {
    return weight.values[i * class_count + class_index];
  };
  return {get_classes().at(class_index),
          {generate_values<AlignedFloatVector>(get_embedding_size(), get_weight),
           get_weights().get_tensor("classifier.bias", {class_count}).values[class_index]}};
}

ModelFile EventModel::replace_classes(const std::vector<EventClass>& classes) const {
  auto names = transform_to<std::vector<std::string>>(classes, &EventClass::name);
  Tensor weight{{get_embedding_size(), classes.size()}, {}};
  for (std::size_t i = 0; i < get_embedding_size(); ++i) {
    for (const auto& [name, log_odds] : classes) weight.values.push_back(log_odds.weights.at(i));
  }
  Tensor bias{{classes.size()}, {}};
  for (const auto& [name, log_odds] : classes) bias.values.push_back(log_odds.bias);
  TensorMap tensors{{"classifier.weight", std::move(weight)}, {"classifier.bias", std::move(bias)}};
  for (const auto& [name, tensor] : (get_weights() / "network").get_tensors())
    tensors["network." + name] = *tensor;
  return {file_.recipe, std::move(names), Weights(std::move(tensors))};
}

void EventModel::predict(FloatSpan embeddings, RowBuffer& probabilities) const {
  if (embeddings.empty()) return;
  const auto rows = probabilities.append_zero_rows(embeddings.size() / get_embedding_size());
  classifier_->multiply(embeddings, rows);
  simd::sigmoid(rows);
}

}  // namespace earmark
