// Chooses each file's AnalysisConfig, so that an update keeps an index's models and settings.
#include "tool/index/config_selector.hpp"

#include "tool/output/console.hpp"

namespace earmark::tool {

ConfigSelector::ConfigSelector(IndexFile& index_file, const Settings& options,
                               std::shared_ptr<const AnalysisConfig> default_config,
                               bool upgrades_network)
    : index_file_(index_file),
      options_(options.select_keys(describe_settings<AnalysisOptions>())),
      upgrades_network_(upgrades_network ||
                        parse_settings<AnalysisOptions>(options_).model == "default"),
      default_config_(std::move(default_config)) {
  get_config({});  // Throws for an invalid option, even if there is no file to analyse.
}

std::shared_ptr<const AnalysisConfig> ConfigSelector::get_config(const FileRecord& stored_record) {
  const auto& base_config = get_base_config(stored_record);
  const bool is_unchanged = base_config && options_ == Settings{} &&
                            !is_builtin_model(base_config->model) &&
                            base_config->network_hash == select_network(base_config.get())->hash;
  return is_unchanged ? base_config : get_loaded_config(stored_record).config;
}

const LoadedConfig& ConfigSelector::get_loaded_config(const FileRecord& stored_record) {
  const auto& base_config = get_base_config(stored_record);
  if (const auto cached = loaded_configs_.find(base_config); cached != loaded_configs_.end())
    return cached->second;
  LoadedConfig loaded = load_config(base_config ? inherit_options(*base_config) : options_,
                                    select_network(base_config.get()));
  if (base_config) report_changed_model(*base_config, *loaded.config);
  return loaded_configs_[base_config] = std::move(loaded);
}

const std::shared_ptr<const AnalysisConfig>& ConfigSelector::get_base_config(
    const FileRecord& stored_record) const {
  return stored_record.tracks.empty() ? default_config_ : stored_record.config;
}

SharedNetwork ConfigSelector::select_network(const AnalysisConfig* base_config) const {
  const SharedNetwork stored_network = base_config != nullptr && !upgrades_network_
                                           ? index_file_.find_network(base_config->network_hash)
                                           : nullptr;
  return stored_network ? stored_network : get_default_network();
}

/// Null if `config.model` is a file that cannot be loaded, or whose weights have changed.
SharedModel ConfigSelector::load_stored_model(const AnalysisConfig& config) const {
  try {
    SharedModel model =
        load_index_model(config.model, index_file_.find_network(config.network_hash));
    return is_builtin_model(config.model) ||
                   model->get_weights().compute_hash() == config.model_hash
               ? model
               : nullptr;
  } catch (const Error&) {
    // The stored network may be corrupt, which must not prevent its replacement.
    return is_builtin_model(config.model) ? load_model(config.model) : nullptr;
  }
}

Settings ConfigSelector::inherit_options(const AnalysisConfig& config) const {
  SharedModel model = load_stored_model(config);
  if (const auto model_name = parse_settings<AnalysisOptions>(options_).model; !model && model_name)
    model = load_model(*model_name);
  if (!model) {
    throw Error(
        "the index was made with the model {}, which is now missing or different: give --model",
        config.model);
  }
  return options_.merge_defaults({{"model", config.model}})
      .merge_defaults(parse_stored_options(config, *model));
}

// An index stores no built-in model but `default`, so the labels of another cannot be continued.
void ConfigSelector::report_changed_model(const AnalysisConfig& base_config,
                                          const AnalysisConfig& config) {
  if (!upgrades_network_ && config.model == base_config.model && is_builtin_model(config.model) &&
      config.model_hash != base_config.model_hash &&
      reported_model_names_.insert(config.model).second) {
    console::print_error(fmt::format(
        "the built-in model {} has changed, so the files that have it are labelled again",
        config.model));
  }
}

}  // namespace earmark::tool
