// Converts between the options of `index` and the AnalysisConfig that an index stores.
#pragma once

#include "engine/model_loader.hpp"
#include "segmentation/labeller.hpp"
#include "tool/index/file_record.hpp"
#include "tool/index/signature_network.hpp"
#include "tool/input/track_selection.hpp"

namespace earmark::tool {

/// The options that affect a file's stored results.
struct AnalysisOptions {
  std::optional<std::string> model = {};
  LabellerSettings labeller = {};
  TrackOptions tracks = {.track = "each"};

  static SettingsTable<AnalysisOptions> make_table();
};

/// A configuration, the model that it names, and the options from which it was made.
struct LoadedConfig {
  std::shared_ptr<const AnalysisConfig> config;
  SharedModel model;
  SharedNetwork network;
  Settings options;  ///< without defaults, since an explicit max-delay also limits a label filter
};

/// `options` has keys of AnalysisOptions. The others get the model's values, or else the defaults.
/// Throws if one is invalid. The model `default` is that of `network`, which may be an earlier one.
LoadedConfig load_config(const Settings& options, const SharedNetwork& network);

/// The options in `config.settings`, which are all but --model, without those that equal the
/// default of `model`, so that another model's default can apply.
Settings parse_stored_options(const AnalysisConfig& config, const Model& model);

/// Whether the model of `config` has a class whose case-folded name is `label_key`.
bool has_class(const AnalysisConfig& config, const std::string& label_key);

/// A built-in model's name, or else an absolute path.
std::string make_stored_model_name(const std::string& name);

/// The model that `name` means for an index's files whose signatures come from `network`.
SharedModel load_index_model(const std::string& name, const SharedNetwork& network);

/// Whether `config` has an earlier release's network, built-in model or labels.
bool is_outdated(const AnalysisConfig& config);

}  // namespace earmark::tool
