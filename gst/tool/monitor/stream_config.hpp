// What `earmark monitor` needs to know about each stream, from its arguments or from --config.
#pragma once

#include "engine/classifier_engine.hpp"
#include "engine/event_engine.hpp"
#include "formats/alarm_rules.hpp"
#include "segmentation/alarm.hpp"
#include "tool/input/event_overrides.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {

/// Each is null unless the user gave it.
struct StreamEventOptions {
  std::optional<bool> is_enabled = {};
  std::optional<std::string> labels = {};
  EventOverrides overrides = {};

  static SettingsTable<StreamEventOptions> make_table();
};

/// Each is an option, and a key of the configuration file.
struct StreamOptions {
  std::string alarm_rules = default_alarm_rules;
  Duration clear_duration = Alarm::default_clear_duration;
  Duration stall_timeout = std::chrono::seconds{5};
  std::string model = "default";
  std::size_t channel = 0;
  bool detail = false;
  SmoothingSettings smoothing = {};
  StreamEventOptions events = {};

  static SettingsTable<StreamOptions> make_table();
};

struct StreamConfig {
  std::string name;    ///< unique, and without credentials
  std::string source;  ///< a URI or a gst-launch fragment, which may hold credentials
  bool is_uri = true;
  StreamOptions options;
  std::vector<AlarmRule> rules;
};

/// The streams of the file at `config_path`, unless that is empty, and then those of the positional
/// arguments. The command's options are the defaults of both.
std::vector<StreamConfig> read_stream_configs(const Arguments& arguments,
                                              const std::string& config_path);

/// The settings of the stream's detector, or null if neither its options nor its rules need one.
/// `class_labels` are those that its classifier can give. Throws if the model or a class is
/// unknown.
std::optional<EventSettings> make_event_settings(const StreamConfig& config,
                                                 const std::vector<std::string>& class_labels);

/// `text` without the credentials of its URLs, or the values of properties that may be secret.
std::string redact_source_text(const std::string& text);

}  // namespace earmark::tool
