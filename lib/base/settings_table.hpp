// Connects a struct of typed settings to the names that users, caps and model files use.
//
//     struct GateSettings {
//       double threshold_db = -40;
//       Duration hold = 100ms;
//
//       static SettingsTable<GateSettings> make_table() {
//         return {{"threshold", &GateSettings::threshold_db, {-100, 0}, "Opening level, in dBFS"},
//                 {"hold", &GateSettings::hold, {0s, 10s}, "Time for which the gate stays open"}};
//       }
//     };
//
// The members' initialisers are the defaults. describe_settings<GateSettings>() describes the
// element properties or command options, and parse_settings<GateSettings>() reads their values.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "base/error.hpp"
#include "base/settings.hpp"

namespace earmark {

template <typename Struct>
ParameterSpecs describe_settings(const Struct& defaults = {});

template <typename Struct>
Struct parse_settings(const Settings& settings, Struct defaults = {});

template <typename Value>
concept NumericSetting = std::is_same_v<Value, Duration> ||
    (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>);

template <typename Value>
struct ValueRange {
  Value min;
  Value max;
};

/// One value of an enum setting. The enumerator's number is that of the element property's value,
/// so it must be explicit and must never change.
template <typename Enum>
struct EnumChoice {
  Enum value;
  const char* name;
  const char* help;
};

template <typename Value>
SettingValue to_setting_value(const Value& value) {
  if constexpr (std::is_same_v<Value, Duration>) {
    return to_seconds(value);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<double>(value);
  } else {
    return std::string(value);
  }
}

/// One row of a SettingsTable.
template <typename Struct>
class SettingsField {
 public:
  /// A number, a count or a Duration.
  template <NumericSetting Value>
  SettingsField(const char* name, Value Struct::*member,
                std::type_identity_t<ValueRange<Value>> range, std::string help)
      : SettingsField(member, describe_number(name, range, std::move(help))) {}

  SettingsField(const char* name, bool Struct::*member, std::string help)
      : SettingsField(member, {name, ValueType::flag, 0.0, 0, 1, std::move(help)}) {}

  SettingsField(const char* name, std::string Struct::*member, std::string help)
      : SettingsField(member, {name, ValueType::text, "", 0, 0, std::move(help)}) {}

  /// Text that is null unless the user sets it.
  SettingsField(const char* name, std::optional<std::string> Struct::*member, std::string help,
                const char* displayed_default = "")
      : SettingsField(member, {name, ValueType::text, displayed_default, 0, 0, std::move(help)}) {}

  template <typename Enum>
  requires std::is_enum_v<Enum> SettingsField(
      const char* name, Enum Struct::*member, std::string help,
      const std::type_identity_t<std::vector<EnumChoice<Enum>>>& choices)
      : SettingsField(member, describe_enum(name, std::move(help), choices)) {}

  /// An enum that is null unless the user sets it. The first choice is displayed as the default.
  template <typename Enum>
  requires std::is_enum_v<Enum> SettingsField(
      const char* name, std::optional<Enum> Struct::*member, std::string help,
      const std::type_identity_t<std::vector<EnumChoice<Enum>>>& choices)
      : SettingsField(member, describe_enum(name, std::move(help), choices)) {}

  /// A member that is null unless the user sets it. `displayed_default` is the value then in use.
  /// If that can differ, give `automatic_default` too: see ParameterSpec.
  template <NumericSetting Value>
  SettingsField(const char* name, std::optional<Value> Struct::*member,
                std::type_identity_t<ValueRange<Value>> range, std::string help,
                std::type_identity_t<Value> displayed_default,
                const std::string& automatic_default = {})
      : SettingsField(
            member, make_automatic(describe_number(name, range, std::move(help), displayed_default),
                                   automatic_default)) {}

  /// A member of any of these types, or an optional one, for a parameter that is declared
  /// elsewhere, such as a MethodRegistry's selector.
  template <typename Member>
  SettingsField(Member Struct::*member, const ParameterSpec& parameter)
      : describe_([=](const Struct& defaults) {
          ParameterSpec described = parameter;
          store_default(defaults.*member, described);
          return ParameterSpecs{described};
        }),
        parse_([=](const Settings& settings, Struct& result) {
          if (!settings.has_key(parameter.name)) return;
          parameter.validate_value(settings.get_value(parameter.name));
          load_value(settings.get_value(parameter.name), parameter, result.*member);
        }) {}

  /// A member that has a table of its own, whose rows are included here.
  template <typename Nested>
  SettingsField(Nested Struct::*member)  // Implicit, so that a row can be just the member.
      : describe_([=](const Struct& defaults) { return describe_settings(defaults.*member); }),
        parse_([=](const Settings& settings, Struct& result) {
          result.*member = parse_settings(settings, result.*member);
        }) {}

  /// This row without its parameter `name`, whose member then keeps its default.
  SettingsField omit_parameter(const std::string& name) const {
    SettingsField field = *this;
    field.describe_ = [name, describe = describe_](const Struct& defaults) {
      ParameterSpecs parameters = describe(defaults);
      if (std::erase_if(parameters,
                        [&](const auto& parameter) { return parameter.name == name; }) == 0)
        throw Error("cannot omit the parameter {}: the table does not have it", name);
      return parameters;
    };
    field.parse_ = [describe = field.describe_, parse = parse_](const Settings& settings,
                                                                Struct& result) {
      parse(settings.select_keys(describe(result)), result);
    };
    return field;
  }

  ParameterSpecs describe_parameters(const Struct& defaults) const { return describe_(defaults); }
  void parse_value(const Settings& settings, Struct& result) const { parse_(settings, result); }

 private:
  template <typename Value>
  static ParameterSpec describe_number(const char* name, ValueRange<Value> range, std::string help,
                                       Value default_value = {}) {
    const ValueType type = std::is_same_v<Value, Duration> ? ValueType::seconds
                           : std::is_integral_v<Value>     ? ValueType::count
                                                           : ValueType::number;
    return {name,
            type,
            to_setting_value(default_value),
            std::get<double>(to_setting_value(range.min)),
            std::get<double>(to_setting_value(range.max)),
            std::move(help)};
  }

  template <typename Enum>
  static ParameterSpec describe_enum(const char* name, std::string help,
                                     const std::vector<EnumChoice<Enum>>& choices) {
    ParameterSpec parameter{name, ValueType::choice, choices.front().name, 0, 0, std::move(help)};
    for (const auto& choice : choices)
      parameter.choices.push_back({choice.name, choice.help, static_cast<int>(choice.value)});
    return parameter;
  }

  template <typename Value>
  static void store_default(const Value& value, ParameterSpec& parameter) {
    if constexpr (std::is_enum_v<Value>) {
      parameter.default_value = parameter.find_choice(static_cast<int>(value)).name;
    } else {
      parameter.default_value = to_setting_value(value);
    }
  }

  template <typename Value>
  static void store_default(const std::optional<Value>& value, ParameterSpec& parameter) {
    if (value) store_default(*value, parameter);
  }

  template <typename Value>
  static void load_value(const SettingValue& value, const ParameterSpec& parameter, Value& result) {
    if constexpr (std::is_enum_v<Value>) {
      result = static_cast<Value>(parameter.find_choice(std::get<std::string>(value)).enum_value);
    } else if constexpr (std::is_same_v<Value, Duration>) {
      result = from_seconds(std::get<double>(value));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      result = static_cast<Value>(std::get<double>(value));
    } else {
      result = std::get<std::string>(value);
    }
  }

  template <typename Value>
  static void load_value(const SettingValue& value, const ParameterSpec& parameter,
                         std::optional<Value>& result) {
    load_value(value, parameter, result.emplace());
  }

  std::function<ParameterSpecs(const Struct&)> describe_;
  std::function<void(const Settings&, Struct&)> parse_;
};

template <typename Struct>
using SettingsTable = std::vector<SettingsField<Struct>>;

template <typename Struct>
const SettingsTable<Struct>& get_settings_table() {
  static const SettingsTable<Struct> table = Struct::make_table();
  return table;
}

/// The parameters of `Struct`'s table, in its order, with the values in `defaults` as defaults.
template <typename Struct>
ParameterSpecs describe_settings(const Struct& defaults) {
  ParameterSpecs parameters;
  for (const auto& field : get_settings_table<Struct>())
    parameters = parameters + field.describe_parameters(defaults);
  return parameters;
}

/// `defaults`, with each member that `settings` names replaced. Other names are ignored. Throws if
/// a value has the wrong type or is out of range.
template <typename Struct>
Struct parse_settings(const Settings& settings, Struct defaults) {
  for (const auto& field : get_settings_table<Struct>()) field.parse_value(settings, defaults);
  return defaults;
}

}  // namespace earmark
