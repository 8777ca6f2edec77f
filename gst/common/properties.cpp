// Converts ParameterSpecs and their values to and from GObject properties, whose durations are in
// nanoseconds.
#include "common/properties.hpp"

#include <algorithm>
#include <forward_list>
#include <vector>

#include "common/pts_range.hpp"

namespace earmark::gst {
namespace {

constexpr const char* automatic_name = "auto";
constexpr int automatic_number = -1;
constexpr double automatic_signed_number = -1000;

/// Returns the property's default: the parameter's, or the sentinel if that is automatic.
SettingValue get_property_default(const ParameterSpec& parameter) {
  if (!parameter.is_automatic()) return parameter.default_value;
  if (parameter.is_text()) return automatic_name;
  return parameter.min_value < 0 ? automatic_signed_number : automatic_number;
}

guint to_uint(double count) { return count < 0 ? G_MAXUINT : static_cast<guint>(count); }

guint64 seconds_to_clock_time(double seconds) {
  return seconds < 0 ? GST_CLOCK_TIME_NONE : to_clock_time(from_seconds(seconds));
}

int to_enum_value(const ParameterSpec& parameter, const SettingValue& value) {
  if (parameter.type == ValueType::flag) return static_cast<int>(std::get<double>(value));
  const std::string name = to_string(value);
  return parameter.is_automatic() && name == automatic_name
             ? automatic_number
             : parameter.find_choice(name).enum_value;
}

GType register_enum_type(const ParameterSpec& parameter, const std::string& type_name) {
  // GObject keeps pointers into these tables.
  static std::forward_list<std::vector<GEnumValue>> enum_tables;
  auto& enum_values = enum_tables.emplace_front();
  if (parameter.type == ValueType::flag)
    enum_values = {{FALSE, "FALSE", "false"}, {TRUE, "TRUE", "true"}};
  for (const auto& [name, help, enum_value] : parameter.choices) {
    enum_values.push_back({enum_value, help.c_str(), name.c_str()});
  }
  if (parameter.is_automatic())
    enum_values.push_back({automatic_number, parameter.automatic_default.c_str(), automatic_name});
  enum_values.push_back({});
  return g_enum_register_static(type_name.c_str(), enum_values.data());
}

std::string format_blurb(const ParameterSpec& parameter) {
  std::string blurb = parameter.help;
  if (parameter.type == ValueType::seconds) blurb += " (in nanoseconds)";
  if (parameter.is_automatic()) {
    const std::string sentinel = parameter.type == ValueType::flag
                                     ? automatic_name
                                     : to_string(get_property_default(parameter));
    blurb += fmt::format("; {} is {}", sentinel, parameter.automatic_default);
    // The sentinel widens the range that the GParamSpec shows.
    if (parameter.type != ValueType::flag && !parameter.is_text())
      blurb += fmt::format("; other values are from {} to {}{}", parameter.min_value,
                           parameter.max_value, parameter.type == ValueType::seconds ? " s" : "");
  }
  if (parameter.type == ValueType::choice_list) {
    for (const auto& choice : parameter.choices)
      blurb += "\n" + std::string(27, ' ') + choice.name + ": " + choice.help;
  }
  return blurb;
}

SettingValue convert_to_setting_value(const ParameterSpec& parameter, const GValue* value) {
  switch (parameter.type) {
    case ValueType::number:
      return g_value_get_double(value);
    case ValueType::count:
      if (parameter.is_automatic() && g_value_get_uint(value) == G_MAXUINT) break;
      return static_cast<double>(g_value_get_uint(value));
    case ValueType::seconds:
      if (!GST_CLOCK_TIME_IS_VALID(g_value_get_uint64(value))) break;
      return static_cast<double>(g_value_get_uint64(value)) / GST_SECOND;
    case ValueType::flag:
      return static_cast<double>(parameter.is_automatic() ? g_value_get_enum(value)
                                                          : g_value_get_boolean(value));
    case ValueType::choice:
      if (g_value_get_enum(value) == automatic_number) break;
      return parameter.find_choice(g_value_get_enum(value)).name;
    case ValueType::choice_list:
    case ValueType::text:
      if (g_value_get_string(value) == nullptr) break;
      return g_value_get_string(value);
  }
  return get_property_default(parameter);
}

}  // namespace

GParamSpec* make_param_spec(const ParameterSpec& parameter, const std::string& name,
                            const std::string& type_name_prefix) {
  const auto flags = static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING);
  const char* property_name = name.c_str();
  const std::string blurb = format_blurb(parameter);
  const SettingValue default_value = get_property_default(parameter);
  // The range is widened to include the default, which may be a sentinel.
  const auto make_numeric_spec = [&](auto make_spec, auto convert_number) {
    const auto default_number = convert_number(std::get<double>(default_value));
    return make_spec(property_name, property_name, blurb.c_str(),
                     std::min(convert_number(parameter.min_value), default_number),
                     std::max(convert_number(parameter.max_value), default_number), default_number,
                     flags);
  };
  switch (parameter.type) {
    case ValueType::number:
      return make_numeric_spec(g_param_spec_double, [](double number) { return number; });
    case ValueType::count:
      return make_numeric_spec(g_param_spec_uint, to_uint);
    case ValueType::seconds:
      return make_numeric_spec(g_param_spec_uint64, seconds_to_clock_time);
    case ValueType::flag:
      if (!parameter.is_automatic())
        return g_param_spec_boolean(property_name, property_name, blurb.c_str(),
                                    std::get<double>(default_value) != 0, flags);
      [[fallthrough]];
    case ValueType::choice:
      return g_param_spec_enum(property_name, property_name, blurb.c_str(),
                               register_enum_type(parameter, type_name_prefix + '-' + name),
                               to_enum_value(parameter, default_value), flags);
    case ValueType::choice_list:
    case ValueType::text:
      break;
  }
  return g_param_spec_string(property_name, property_name, blurb.c_str(),
                             to_string(default_value).c_str(), flags);
}

// Any default unsets the setting, so that writing back a value that was read is never a change.
std::optional<SettingValue> read_property(const ParameterSpec& parameter, const GValue* value) {
  SettingValue setting_value = convert_to_setting_value(parameter, value);
  if (setting_value == get_property_default(parameter)) return std::nullopt;
  if (!parameter.is_text()) parameter.validate_value(setting_value);
  return setting_value;
}

void write_property(const ParameterSpec& parameter, const std::optional<SettingValue>& value,
                    GValue* destination) {
  const SettingValue shown_value = value.value_or(get_property_default(parameter));
  switch (parameter.type) {
    case ValueType::number:
      return g_value_set_double(destination, std::get<double>(shown_value));
    case ValueType::count:
      return g_value_set_uint(destination, to_uint(std::get<double>(shown_value)));
    case ValueType::seconds:
      return g_value_set_uint64(destination, seconds_to_clock_time(std::get<double>(shown_value)));
    case ValueType::flag:
      if (!parameter.is_automatic())
        return g_value_set_boolean(destination, std::get<double>(shown_value) != 0);
      [[fallthrough]];
    case ValueType::choice:
      return g_value_set_enum(destination, to_enum_value(parameter, shown_value));
    case ValueType::choice_list:
    case ValueType::text:
      return g_value_set_string(destination, to_string(shown_value).c_str());
  }
}

}  // namespace earmark::gst
