// A loaded model, which predicts class probabilities from clip features.
#include "model/model.hpp"

#include <cmath>

#include "features/frame_features.hpp"
#include "features/pooling.hpp"

namespace earmark {
namespace {

/// The settings that only a model file can have: training never writes them.
struct DelayedHeadSettings {
  std::optional<Duration> prediction_delay = {};  ///< null if there are no delayed heads

  static SettingsTable<DelayedHeadSettings> make_table() {
    using namespace std::chrono_literals;
    return {{"hindsight", &DelayedHeadSettings::prediction_delay, {0s, 60s}, "", 0s}};
  }
};

Settings resolve_stored_recipe(const Settings& stored_recipe) {
  Settings recipe =
      resolve_recipe(stored_recipe)
          .merge_defaults(stored_recipe.select_keys(describe_settings<DelayedHeadSettings>()));
  for (const auto& [name, value] : stored_recipe.get_values()) {
    if (!recipe.has_key(name))
      throw Error("the recipe has the unknown setting {:?}, which needs a later Earmark", name);
  }
  return recipe;
}

}  // namespace

ClassifierDimensions compute_classifier_dimensions(const Settings& recipe, const Weights& weights,
                                                   std::size_t class_count) {
  const std::size_t feature_count =
      FeatureExtractor(recipe, weights, FeatureKind::audio, FeatureKind::clips)
          .get_columns()
          .size();
  const auto& method = get_classifier_registry().find_method(recipe);
  if (!method.factory.requires_sequences) return {feature_count, class_count};
  if (const auto step_count = find_sequence_step_count(recipe))
    return {feature_count, class_count, *step_count};
  throw Error("classifier={} needs pooling=sequence, with no select", method.name);
}

Model::Model(ModelFile file) : file_(std::move(file)) {
  if (file_.is_event_model()) {
    throw Error(
        "it is a model of sound events, not of classes: use it with `earmark events`, "
        "soundeventdetector or --event-model");
  }
  check_class_names(get_classes(), min_class_count);
  file_.recipe = resolve_stored_recipe(file_.recipe);
  weight_cache_extractor_.emplace(get_recipe(), get_weights(), FeatureKind::audio,
                                  FeatureKind::clips);
  dimensions_ = compute_classifier_dimensions(get_recipe(), get_weights(), get_classes().size());
  clip_format_ = {dimensions_.feature_count + 1, get_clip_hop(get_recipe())};
  if (!(get_weights() / "scaler").is_empty()) {
    scaler_.emplace(get_weights() / "scaler", dimensions_.get_frame_size());
  }
  causal_heads_ = load_heads(get_weights());
  if (const auto delay = parse_settings<DelayedHeadSettings>(get_recipe()).prediction_delay) {
    prediction_delay_clips_ = duration_to_hops_ceil(*delay, clip_format_.hop);
    delayed_heads_ = load_heads(get_weights() / "hindsight");
  }
  inference_recipe_ = get_recipe();
  if (!uses_only_summaries()) return;
  inference_recipe_ = enable_summaries_only(get_recipe(), clip_format_.hop);
  unused_feature_count_ = 2;
}

// True if each clip is the mean or the last of the network's rows in one hop, and every head has
// zero weights for the last two features, the network's speech logits. The default model is such a
// model.
bool Model::uses_only_summaries() const {
  const Settings required_settings{
      {"features", "network"}, {"deltas", 0.0}, {"select", "all"}, {"classifier", "softmax"}};
  const std::string pooling = to_string(get_recipe().get_value("pooling"));
  return required_settings.merge_defaults(get_recipe()) == get_recipe() &&
         (pooling == "mean" || pooling == "last") &&
         parse_settings<ClipSettings>(get_recipe()).length == clip_format_.hop &&
         std::ranges::all_of(get_weights().get_tensors(), [](const auto& entry) {
           const auto& [name, tensor] = entry;
           if (name.starts_with("features.") || !name.ends_with(".weight")) return true;
           const FloatSpan last_rows =
               FloatSpan(tensor->values)
                   .last(tensor->shape.size() == 2
                             ? std::min<std::size_t>(tensor->shape[0], 2) * tensor->shape[1]
                             : 0);
           return std::ranges::count(last_rows, 0) == std::ssize(last_rows);
         });
}

Model::Heads Model::load_heads(const Weights& weights) const {
  const auto load_head = get_classifier_registry().find_method(get_recipe()).factory.load;
  Heads heads{load_head(get_recipe(), dimensions_, weights / "classifier"), nullptr};
  if (!(weights / "music").is_empty())
    heads.music_head = load_head(get_recipe(), {dimensions_.feature_count, 2}, weights / "music");
  return heads;
}

std::string Model::format_rules() const {
  return causal_heads_.class_head->format_rules(
      FeatureExtractor(get_recipe(), get_weights(), FeatureKind::audio, FeatureKind::clips)
          .get_columns(),
      get_classes());
}

const Prediction& Model::predict(const Heads& heads, FloatSpan clip) const {
  // Thread-local, because streams share a model and must not allocate for each clip.
  thread_local AlignedFloatVector features;
  thread_local Prediction prediction;
  features.resize(clip.size() - 1);
  std::ranges::copy(get_row_features(clip), features.begin());
  if (scaler_) scaler_->transform(features);
  // Even with zero weights, their values would change how the other features are quantised.
  std::ranges::fill(std::span(features).last(unused_feature_count_), 0.0F);
  prediction.class_probabilities.assign(get_classes().size(), 0);
  prediction.music_probability = 0;
  heads.class_head->predict(features, prediction.class_probabilities);
  if (heads.music_head) {
    std::array<float, 2> music_probabilities{};
    heads.music_head->predict(features, music_probabilities);
    prediction.music_probability = music_probabilities[1];
  }
  // Features from upstream may have any value. Return uniform probabilities, since a NaN would
  // corrupt the smoother's state.
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!std::ranges::all_of(prediction.class_probabilities, is_finite) ||
      !is_finite(prediction.music_probability)) {
    prediction = {
        AlignedFloatVector(get_classes().size(), 1 / static_cast<float>(get_classes().size()))};
  }
  return prediction;
}

}  // namespace earmark
