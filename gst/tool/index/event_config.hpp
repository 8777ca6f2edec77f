// Chooses each file's EventConfig, so that an update keeps an index's event models and settings.
#pragma once

#include <map>
#include <set>

#include "base/settings_table.hpp"
#include "engine/model_loader.hpp"
#include "tool/index/file_record.hpp"
#include "tool/input/event_overrides.hpp"

namespace earmark::tool {

/// The options that affect a file's stored sound events. Each is null unless the user gave it.
struct EventIndexOptions {
  std::optional<bool> detects_events = {};
  EventOverrides overrides = {};

  static SettingsTable<EventIndexOptions> make_table();
};

/// A configuration and the model that it names. Both are null if no events are to be detected.
struct LoadedEventConfig {
  SharedEventConfig config;
  SharedEventModel model;
};

/// A file with stored tracks keeps its stored configuration, or its lack of one. The user's
/// `options` override that. A model is loaded only if it is needed.
class EventConfigSelector {
 public:
  struct Defaults {
    SharedEventConfig config;  ///< for a file that has none; null if the index has none
    bool detects_events;       ///< in a file that has no stored tracks and no configuration
  };

  /// A file keeps the events from an earlier release of the built-in model, unless `upgrades_model`
  /// is set or `options` names a model. Throws if `options` is invalid.
  EventConfigSelector(EventIndexOptions options, Defaults defaults, bool upgrades_model);

  /// Whether a file's events need a new analysis, even if the file is unchanged.
  bool needs_analysis(const FileRecord& stored_record);
  /// `stored_record` is the file's record in the index, or an empty one. Throws if its model is a
  /// file that is missing or has changed.
  const LoadedEventConfig& get_loaded_config(const FileRecord& stored_record);

 private:
  struct HashedModel {
    SharedEventModel model;
    std::string hash;
  };

  bool should_detect_events(const FileRecord& stored_record) const;
  EventConfig make_config(const FileRecord& stored_record);
  void report_removed_classes(const std::string& stored_model_name, const EventModel& new_model);
  const HashedModel& load_hashed_model(const std::string& name);

  EventIndexOptions options_;
  Defaults defaults_;
  bool upgrades_model_;
  std::set<std::string> compared_model_names_;
  std::map<std::string, HashedModel> models_;                      ///< by name
  std::map<SharedEventConfig, LoadedEventConfig> loaded_configs_;  ///< by stored config
};

/// Whether `config` has an earlier release of the built-in model.
bool is_outdated(const EventConfig& config);

}  // namespace earmark::tool
