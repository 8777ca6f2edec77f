// Resolves and validates recipes: the methods and parameters of every stage.
#include "model/recipe.hpp"

#include "features/frame_features.hpp"
#include "features/pooling.hpp"
#include "ml/classifier.hpp"
#include "spectrum/spectrum.hpp"

namespace earmark {

const StageRegistry& get_stage_registry(FeatureKind kind) {
  if (kind == FeatureKind::spectrum) return get_spectrum_registry();
  return kind == FeatureKind::frames ? get_frame_feature_registry() : get_pooling_registry();
}

ParameterSpecs get_stage_parameters(FeatureKind input_kind, FeatureKind output_kind) {
  ParameterSpecs parameters;
  for (const FeatureKind kind : stage_output_kinds) {
    if (kind > input_kind && kind <= output_kind)
      parameters = parameters + get_stage_registry(kind).get_parameters();
  }
  return parameters;
}

Settings resolve_stage_settings(FeatureKind input_kind, FeatureKind output_kind,
                                const Settings& requested_settings,
                                const Settings& default_settings) {
  Settings resolved_settings;
  for (const FeatureKind kind : stage_output_kinds) {
    if (kind > input_kind && kind <= output_kind) {
      resolved_settings = resolved_settings.merge_defaults(
          get_stage_registry(kind).resolve_settings(requested_settings, default_settings));
    }
  }
  return resolved_settings;
}

constexpr ResolvedSmoothingSettings default_smoothing{2, std::chrono::seconds{10}, -70};

ParameterSpec make_silence_floor_parameter() {
  return {"silence-floor",
          ValueType::number,
          default_smoothing.silence_floor_db,
          -200,
          0,
          "Level of silence, in dBFS"};
}

SettingsTable<SmoothingSettings> SmoothingSettings::make_table() {
  using namespace std::chrono_literals;
  using S = SmoothingSettings;
  return {
      {"smoothing",
       &S::strength,
       {0, 1000},
       "Evidence needed to change the label, in log odds times seconds; 0 turns smoothing off",
       default_smoothing.strength,
       model_default},
      {"max-delay",
       &S::max_delay,
       {0s, 60s},
       "Longest wait for later evidence before a label is final",
       default_smoothing.max_delay,
       model_default},
      {&S::silence_floor_db, make_automatic(make_silence_floor_parameter(), model_default)},
  };
}

ResolvedSmoothingSettings SmoothingSettings::resolve_defaults(const Settings& recipe) const {
  const auto stored = parse_settings<SmoothingSettings>(recipe);
  return {strength.value_or(stored.strength.value_or(default_smoothing.strength)),
          max_delay.value_or(stored.max_delay.value_or(default_smoothing.max_delay)),
          silence_floor_db.value_or(
              stored.silence_floor_db.value_or(default_smoothing.silence_floor_db))};
}

ParameterSpecs get_recipe_parameters() {
  return get_stage_parameters(FeatureKind::audio, FeatureKind::clips) +
         get_classifier_registry().get_parameters() + describe_settings<SmoothingSettings>();
}

Settings resolve_recipe(const Settings& requested_settings) {
  return resolve_stage_settings(FeatureKind::audio, FeatureKind::clips, requested_settings)
      .merge_defaults(get_classifier_registry().resolve_settings(requested_settings))
      .merge_defaults(requested_settings.resolve_defaults(describe_settings<SmoothingSettings>()));
}

}  // namespace earmark
