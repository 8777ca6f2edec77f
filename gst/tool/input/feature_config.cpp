// The feature recipe of the commands that take its settings as options, and not from a model.
#include "tool/input/feature_config.hpp"

#include "engine/model_loader.hpp"
#include "features/frame_features.hpp"
#include "model/named_recipes.hpp"

namespace earmark::tool {

FeatureConfig FeatureConfig::from_options(const Settings& options, const Settings& default_settings,
                                          FeatureKind kind) {
  const Settings recipe = resolve_feature_settings(options, default_settings, kind);
  FeatureConfig config{
      recipe, uses_network(recipe) ? load_model("default")->get_weights() : Weights{}, kind};
  config.make_extractor();  // Reports an invalid setting once, and not for each input.
  return config;
}

ParameterSpecs FeatureConfig::describe_options(const Settings& default_settings, FeatureKind kind) {
  ParameterSpec recipe_option = make_recipe_name_parameter({"none", "Only the settings below"});
  recipe_option.help += ".\nThe defaults below change with it, --spectrum and --features";
  return ParameterSpecs{recipe_option} +
         override_defaults(get_stage_parameters(FeatureKind::audio, kind), default_settings);
}

std::unique_ptr<FeatureEngine> FeatureConfig::make_engine(
    std::size_t channel_number, std::function<void(FloatSpan rows)> sink) const {
  return std::make_unique<FeatureEngine>(
      recipe, weights, kind, channel_number,
      [kind = kind, sink = std::move(sink)](const FeatureExtractor& extractor) {
        sink(extractor.get_output(kind));
      });
}

}  // namespace earmark::tool
