// What `earmark monitor` needs to know about each stream, from its arguments or from --config.
#include "tool/monitor/stream_config.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/algorithms.hpp"
#include "base/files.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "engine/alarm_engine.hpp"
#include "formats/key_file.hpp"
#include "formats/label_list.hpp"
#include "media/location.hpp"
#include "tool/usage.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_stream_count = 1000;
constexpr std::size_t max_config_file_bytes = std::size_t{1} << 20U;

StreamConfig make_config(const std::string& source, const Settings& settings,
                         const fs::path& base_directory) {
  if (trim_whitespace(source).empty()) throw Error("the source is empty");
  const media::Location location(source);
  StreamConfig config{redact_source_text(location.get_display_name()),
                      location.get_target(),
                      location.is_url(),
                      parse_settings<StreamOptions>(settings),
                      {}};
  config.rules = parse_alarm_rules(config.options.alarm_rules);
  std::error_code ignored;
  if (const fs::path path = base_directory / location.get_target();
      !location.is_url() && fs::is_regular_file(path, ignored)) {
    config.source =
        GlibString(g_filename_to_uri(fs::absolute(path).c_str(), nullptr, nullptr)).get();
    config.is_uri = true;
  }
  // A fragment starts with an element's name. The parser would quote a password as that name.
  if (!config.is_uri &&
      !g_regex_match_simple(R"(^\s*[\w-]+(\s|!|$))", source.c_str(), G_REGEX_RAW, {})) {
    throw Error(
        "the source {:?} is not a file, a gst-launch fragment, or a URL that starts with a scheme "
        "such as http://",
        media::Location("url://" + source)
            .get_display_name()
            .substr(std::string_view("url://").size()));
  }
  return config;
}

SettingValue parse_config_value(const ParameterSpec& parameter, const std::string& text) {
  if (parameter.type != ValueType::flag) return parse_option_value(parameter, text);
  const std::string word = casefold_text(text);
  if (word != "true" && word != "false")
    throw Error("{} is {:?}, expected true or false", parameter.name, text);
  return word == "true" ? 1.0 : 0.0;
}

StreamConfig parse_group(const KeyFileGroup& group, Settings settings, const fs::path& directory) {
  const ParameterSpecs parameters = describe_settings<StreamOptions>();
  for (const auto& [key, text] : group.values) {
    if (key == "source") continue;
    const auto parameter = std::ranges::find(parameters, key, &ParameterSpec::name);
    if (parameter == parameters.end()) {
      throw Error(
          "the key {:?} is unknown; the keys are source, {}", key,
          fmt::join(transform_to<std::vector<std::string>>(parameters, &ParameterSpec::name),
                    ", "));
    }
    const bool is_path = (key == "model" || key == "event-model") && !is_builtin_model(text);
    settings.set_value(
        key, is_path ? (directory / text).string() : parse_config_value(*parameter, text));
  }
  if (!group.values.contains("source")) throw Error("the key source is missing");
  std::string source = group.values.at("source");
  if (source.size() > 1 && source.starts_with('"') && source.ends_with('"'))
    source = source.substr(1, source.size() - 2);
  if (source.find(" #") != std::string::npos)
    throw Error("source has \" #\": put a comment on its own line, or write %20%23 in a URL");
  StreamConfig config = make_config(source, settings, directory);
  config.name = redact_source_text(trim_whitespace(group.name));
  return config;
}

std::vector<StreamConfig> read_config_file(const fs::path& path, const Settings& defaults) {
  std::vector<StreamConfig> configs;
  for (const KeyFileGroup& group :
       parse_key_file(decode_text(read_file(path, max_config_file_bytes)))) {
    try {
      configs.push_back(parse_group(group, defaults, path.parent_path()));
    } catch (const Error& error) {
      throw Error("[{}]: {}", group.name, error.what());
    }
  }
  if (configs.empty()) throw Error("has no streams: expected [NAME], and then source = URL");
  return configs;
}

}  // namespace

SettingsTable<StreamEventOptions> StreamEventOptions::make_table() {
  using S = StreamEventOptions;
  return {
      {&S::is_enabled, ParameterSpec{"events", ValueType::flag, 0.0, 0, 1, "Log sound events too"}},
      {&S::labels, make_prefixed_event_parameter("labels")},
      &S::overrides,
  };
}

SettingsTable<StreamOptions> StreamOptions::make_table() {
  using namespace std::chrono_literals;
  using S = StreamOptions;
  return {
      {"alarm", &S::alarm_rules,
       "RULE:SECONDS, which may be repeated. A rule is a class or a sound event, no-LABEL, "
       "silent-channel, "
       "out-of-phase, clipping or input-timeout"},
      {&S::clear_duration, make_clear_time_parameter()},
      {"timeout", &S::stall_timeout, {1s, 1h}, "Time without audio after which to reconnect"},
      {&S::model, make_model_parameter("default")},
      {&S::channel, make_channel_parameter()},
      {"detail", &S::detail, "Add the labels speech-over-music and tone"},
      &S::smoothing,
      &S::events,
  };
}

std::vector<StreamConfig> read_stream_configs(const Arguments& arguments,
                                              const std::string& config_path) {
  std::vector<StreamConfig> configs;
  try {
    if (!config_path.empty()) configs = read_config_file(config_path, arguments.options);
  } catch (const Error& error) {
    throw Error("{}: {}", config_path, redact_source_text(error.what()));
  }
  for (const std::string& source : arguments.positional_arguments)
    configs.push_back(make_config(source, arguments.options, {}));
  if (configs.empty()) throw Error("give a SOURCE, or --config");
  if (configs.size() > max_stream_count)
    throw Error("there are {} streams, and the limit is {}", configs.size(), max_stream_count);

  // Redaction makes URLs equal if they differ only in their queries.
  std::set<std::string> names;
  for (StreamConfig& config : configs) {
    const std::string name = config.name = sanitise_text(config.name);
    for (std::size_t number = 2; !names.insert(config.name).second; ++number)
      config.name = fmt::format("{} ({})", name, number);
  }
  return configs;
}

std::optional<EventSettings> make_event_settings(const StreamConfig& config,
                                                 const std::vector<std::string>& class_labels) {
  const auto& [is_enabled, labels, overrides] = config.options.events;
  const bool is_requested = is_enabled.value_or(labels || overrides.implies_events());
  std::set<std::string> rule_keys;
  for (const AlarmRule& rule : config.rules) {
    if (rule.uses_label() && std::ranges::count(class_labels, rule.label, make_label_key) == 0)
      rule_keys.insert(rule.label);
  }
  if (!is_requested && rule_keys.empty()) return std::nullopt;

  EventSettings settings{.channel = config.options.channel};
  settings.model = overrides.model.value_or(settings.model);
  settings.threshold = overrides.threshold.value_or(settings.threshold);
  settings.min_gap = overrides.min_gap.value_or(settings.min_gap);
  const SharedEventModel model = load_event_model(settings.model);
  const std::vector<std::string>& classes = model->get_classes();
  std::set<std::string> selected_labels;
  if (is_requested) {
    for (const std::size_t index : select_event_classes(*model, labels.value_or("")))
      selected_labels.insert(classes[index]);
  }
  for (const std::string& label : classes) {
    if (rule_keys.erase(make_label_key(label)) > 0) selected_labels.insert(label);
  }
  // For an unknown rule, every class stays selected, so that audioalarm's error lists them all.
  if (rule_keys.empty() && selected_labels.size() < classes.size())
    settings.labels = join_label_list({selected_labels.begin(), selected_labels.end()});
  return settings;
}

std::string redact_source_text(const std::string& text) {
  static GRegex* const secret_properties = g_regex_new(
      R"(\s*(?<![\w-])(?=[\w-]*(?:pw|pass|key|secret|token|user(?!-agent)|proxy|auth|cookie|header|streamid))[\w-]++\s*=\s*(?:"(?:\\.|[^"])*"|'[^']*'|\\.|[^\s])*)",
      static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS), {}, nullptr);
  return GlibString(g_regex_replace_literal(secret_properties, media::redact_urls(text).c_str(), -1,
                                            0, "", {}, nullptr))
      .get();
}

}  // namespace earmark::tool
