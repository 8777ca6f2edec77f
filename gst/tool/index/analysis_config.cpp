// Converts between the options of `index` and the AnalysisConfig that an index stores.
#include "tool/index/analysis_config.hpp"

#include <fmt/ranges.h>
#include <glib.h>

#include "base/text.hpp"
#include "formats/programmes.hpp"

namespace earmark::tool {
namespace {

constexpr std::string_view class_list_prefix = "classes=";

// The class names come first and may contain any text, so this finds the last " channel=", which is
// the first option.
std::size_t find_options_start(const AnalysisConfig& config) {
  return config.settings.rfind(" channel=");
}

}  // namespace

SettingsTable<AnalysisOptions> AnalysisOptions::make_table() {
  using S = AnalysisOptions;
  return {{&S::model, make_model_parameter("default")},
          SettingsField<S>(&S::labeller).omit_parameter("detail"),
          &S::tracks};
}

// The text is made from the map and not from the struct, whose durations are rounded. It must not
// change between releases, since a file whose stored text differs is analysed again.
LoadedConfig load_config(const Settings& options, const SharedNetwork& network) {
  const auto parsed_options = parse_settings<AnalysisOptions>(options);
  const TrackSelection validated_selection(parsed_options.tracks);
  const std::string model_name = parsed_options.model.value_or("default");
  const SharedModel model = load_index_model(model_name, network);
  const Settings stored_options = options.merge_defaults(model->get_recipe())
                                      .resolve_defaults(describe_settings<AnalysisOptions>())
                                      .remove_keys({make_model_parameter("")});
  std::string settings =
      fmt::format("{}{}", class_list_prefix, fmt::join(model->get_classes(), ","));
  for (const auto& [name, value] : stored_options.get_values()) {
    std::string text = to_string(value);
    std::erase(text, ' ');
    if (!text.empty()) settings += fmt::format(" {}={}", name, text);
  }
  return {std::make_shared<AnalysisConfig>(AnalysisConfig{make_stored_model_name(model_name),
                                                          model->get_weights().compute_hash(),
                                                          settings, network->hash}),
          model, network, options};
}

bool has_class(const AnalysisConfig& config, const std::string& label_key) {
  std::string class_list = config.settings.substr(0, find_options_start(config));
  class_list.erase(0, class_list_prefix.size());
  return (',' + make_label_key(class_list) + ',').find(',' + label_key + ',') != std::string::npos;
}

std::string make_stored_model_name(const std::string& name) {
  return is_builtin_model(name) ? name
                                : std::filesystem::absolute(name).lexically_normal().string();
}

SharedModel load_index_model(const std::string& name, const SharedNetwork& network) {
  return name == "default" && network ? network->model : load_model(name);
}

bool is_outdated(const AnalysisConfig& config) {
  return !config.has_tones || config.network_hash != get_default_network()->hash ||
         (is_builtin_model(config.model) &&
          config.model_hash != load_model(config.model)->get_weights().compute_hash());
}

Settings parse_stored_options(const AnalysisConfig& config, const Model& model) {
  Settings settings;
  const std::string& text = config.settings;
  const std::size_t options_start = find_options_start(config);
  for (const ParameterSpec& option : describe_settings<AnalysisOptions>()) {
    const std::size_t name_start = text.find(fmt::format(" {}=", option.name), options_start);
    if (name_start == std::string::npos) continue;
    const std::size_t value_start = name_start + option.name.size() + 2;
    const std::string value = text.substr(value_start, text.find(' ', value_start) - value_start);
    const SettingValue stored_value =
        option.is_text() ? SettingValue(value) : g_ascii_strtod(value.c_str(), nullptr);
    if (!model.get_recipe().has_key(option.name) ||
        model.get_recipe().get_value(option.name) != stored_value)
      settings.set_value(option.name, stored_value);
  }
  return settings;
}

}  // namespace earmark::tool
