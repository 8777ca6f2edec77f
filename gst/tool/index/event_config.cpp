// Chooses each file's EventConfig, so that an update keeps an index's event models and settings.
#include "tool/index/event_config.hpp"

#include <fmt/ranges.h>

#include "base/glib_handles.hpp"
#include "engine/event_engine.hpp"
#include "tool/index/analysis_config.hpp"
#include "tool/input/label_selection.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

/// It covers the class names too, since they are the stored labels.
std::string compute_model_hash(const EventModel& model) {
  const std::string text = fmt::format("{}\n{}", model.get_weights().compute_hash(),
                                       fmt::join(model.get_classes(), "\n"));
  return GlibString(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.c_str(), -1)).get();
}

}  // namespace

SettingsTable<EventIndexOptions> EventIndexOptions::make_table() {
  using S = EventIndexOptions;
  return {
      {&S::detects_events, ParameterSpec{"events", ValueType::flag, 0.0, 0, 1,
                                         "Detect sound events too; --events=false removes them"}},
      &S::overrides};
}

EventConfigSelector::EventConfigSelector(EventIndexOptions options, Defaults defaults,
                                         bool upgrades_model)
    : options_(std::move(options)),
      defaults_(std::move(defaults)),
      upgrades_model_(upgrades_model) {
  if (!options_.overrides.implies_events()) return;
  if (options_.detects_events == false)
    throw Error(
        "--event-model, --event-threshold and --event-min-gap conflict with --events=false");
  options_.detects_events = true;
  if (!options_.overrides.model) return;
  load_hashed_model(*options_.overrides.model);  // Throws even if there is no file to analyse.
}

bool EventConfigSelector::should_detect_events(const FileRecord& stored_record) const {
  return options_.detects_events.value_or(
      stored_record.event_config || (stored_record.tracks.empty() && defaults_.detects_events));
}

bool EventConfigSelector::needs_analysis(const FileRecord& stored_record) {
  if (!stored_record.event_config)
    return !stored_record.tracks.empty() && should_detect_events(stored_record);
  return !should_detect_events(stored_record) ||
         make_config(stored_record) != *stored_record.event_config;
}

EventConfig EventConfigSelector::make_config(const FileRecord& stored_record) {
  const SharedEventConfig& base_config =
      stored_record.event_config ? stored_record.event_config : defaults_.config;
  const EventSettings default_settings;
  EventConfig config = base_config
                           ? *base_config
                           : EventConfig{default_settings.model, "", default_settings.threshold,
                                         default_settings.min_gap};
  if (options_.overrides.model) config.model = make_stored_model_name(*options_.overrides.model);
  if (options_.overrides.model || (upgrades_model_ && is_builtin_model(config.model)))
    config.model_hash = load_hashed_model(options_.overrides.model.value_or(config.model)).hash;
  // The index stores thousandths, and its values must equal these in the next run.
  config.threshold =
      std::round(1000 * options_.overrides.threshold.value_or(config.threshold)) / 1000;
  config.min_gap = std::chrono::round<std::chrono::milliseconds>(
      options_.overrides.min_gap.value_or(config.min_gap));
  return config;
}

const LoadedEventConfig& EventConfigSelector::get_loaded_config(const FileRecord& stored_record) {
  static const LoadedEventConfig empty_config;
  if (!should_detect_events(stored_record)) return empty_config;
  if (const auto cached = loaded_configs_.find(stored_record.event_config);
      cached != loaded_configs_.end())
    return cached->second;
  EventConfig config = make_config(stored_record);
  // An index does not store the built-in model, so a new analysis has this release's.
  if (is_builtin_model(config.model)) config.model_hash = load_hashed_model(config.model).hash;
  HashedModel model;
  try {
    model = load_hashed_model(options_.overrides.model.value_or(config.model));
  } catch (const Error&) {
    model = {};
  }
  if (!model.model || model.hash != config.model_hash) {
    throw Error(
        "the index was made with the event model {}, which is now missing or different: give "
        "--event-model",
        config.model);
  }
  if (stored_record.event_config)
    report_removed_classes(stored_record.event_config->model, *model.model);
  return loaded_configs_[stored_record.event_config] = {
             std::make_shared<EventConfig>(std::move(config)), model.model};
}

void EventConfigSelector::report_removed_classes(const std::string& stored_model_name,
                                                 const EventModel& new_model) {
  if (!compared_model_names_.insert(stored_model_name).second) return;
  std::vector<EventClass> classes;
  try {
    classes =
        list_other_classes(*load_hashed_model(stored_model_name).model, new_model.get_classes());
  } catch (const Error&) {
    return;  // --event-model may be the new path of a file that has moved.
  }
  if (classes.empty()) return;
  console::print_error(
      fmt::format("the new event model lacks {} of the classes of {}, such as {}, so those events "
                  "are removed; train --keep-builtin keeps the built-in classes",
                  classes.size(), stored_model_name, classes.front().name));
}

const EventConfigSelector::HashedModel& EventConfigSelector::load_hashed_model(
    const std::string& name) {
  if (const auto cached = models_.find(name); cached != models_.end()) return cached->second;
  const SharedEventModel model = load_event_model(name);
  return models_[name] = {model, compute_model_hash(*model)};
}

bool is_outdated(const EventConfig& config) {
  if (config.model != default_event_model_name) return false;
  static const std::string builtin_hash = compute_model_hash(*load_event_model(config.model));
  return config.model_hash != builtin_hash;
}

}  // namespace earmark::tool
