// The feature recipe of the commands that take its settings as options, and not from a model.
#pragma once

#include "engine/feature_engine.hpp"

namespace earmark::tool {

struct FeatureConfig {
  Settings recipe;
  Weights weights;
  FeatureKind kind = FeatureKind::clips;  ///< the output of the last stage to run

  /// --recipe, and the options of the stages up to `kind`.
  static ParameterSpecs describe_options(const Settings& default_settings, FeatureKind kind);
  /// `weights` are the default model's if the recipe uses the network. Throws if it is invalid.
  static FeatureConfig from_options(const Settings& options, const Settings& default_settings,
                                    FeatureKind kind);

  FeatureExtractor make_extractor() const { return {recipe, weights, FeatureKind::audio, kind}; }
  /// `sink` receives the rows of `kind`.
  std::unique_ptr<FeatureEngine> make_engine(std::size_t channel_number,
                                             std::function<void(FloatSpan rows)> sink) const;
};

/// A FeatureEngine that keeps all its rows of `config.kind`.
class FeatureCollector : public FeatureEngine {
 public:
  FeatureCollector(const FeatureConfig& config, std::size_t channel_number)
      : FeatureEngine(config.recipe, config.weights, config.kind, channel_number,
                      [this, kind = config.kind](const FeatureExtractor& extractor) {
                        rows_.append(extractor.get_output(kind));
                      }),
        rows_(config.make_extractor().get_format(config.kind).column_count) {}

  const RowBuffer& get_rows() const { return rows_; }

 private:
  RowBuffer rows_;
};

}  // namespace earmark::tool
