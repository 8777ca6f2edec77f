// Settings as named values, the form that they have in element properties, command options, caps
// and model files. settings_table.hpp converts them to typed structs.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/units.hpp"

namespace earmark {

using SettingValue = std::variant<double, std::string>;

/// The type of a parameter. A SettingValue holds `number`, `count`, `seconds` and `flag` as a
/// double, and the other types as a string. A `choice_list` is comma-separated.
enum class ValueType { number, count, seconds, flag, choice, choice_list, text };

struct Choice {
  std::string name;
  std::string help;
  /// Its number in an element's enum property, which must never change. -1 if no element has it.
  int enum_value = -1;
};

/// The name, type, default, range and help text of one setting. Recipes, caps, element properties
/// and command options are generated from it.
struct ParameterSpec {
  std::string name;
  ValueType type;
  SettingValue default_value;
  double min_value = 0;
  double max_value = 1;
  std::string help;
  std::vector<Choice> choices = {};
  /// If the value in use while the parameter is unset is not always `default_value`, this describes
  /// it for users, as in "the model's". An element's property then has a value for "unset".
  std::string automatic_default = {};

  bool is_automatic() const { return !automatic_default.empty(); }
  /// Returns `automatic_default`, or else `default_value` as text.
  std::string describe_default() const;
  bool is_text() const { return std::holds_alternative<std::string>(default_value); }
  /// These throw if there is no such choice.
  const Choice& find_choice(const std::string& choice_name) const;
  const Choice& find_choice(int enum_value) const;
  /// Throws unless `value` has this parameter's type and lies in its range.
  void validate_value(const SettingValue& value) const;
};

using ParameterSpecs = std::vector<ParameterSpec>;

std::string to_string(const SettingValue& value);

/// A map from parameter names to values. The getters throw if `name` is unset or has another type.
class Settings {
 public:
  using Map = std::map<std::string, SettingValue>;

  Settings() = default;
  explicit Settings(Map values) : values_(std::move(values)) {}
  Settings(std::initializer_list<Map::value_type> values) : values_(values) {}

  const Map& get_values() const { return values_; }
  bool has_key(const std::string& name) const { return values_.contains(name); }
  void set_value(const std::string& name, SettingValue value) { values_[name] = std::move(value); }

  const SettingValue& get_value(const std::string& name) const;
  double get_number(const std::string& name) const;
  const std::string& get_text(const std::string& name) const;

  /// Returns these values, plus those of `default_settings` whose keys are not set here.
  Settings merge_defaults(const Settings& default_settings) const;
  /// Returns only the values whose keys are in `parameters`.
  Settings select_keys(const ParameterSpecs& parameters) const;
  /// Returns only the values whose keys are not in `parameters`.
  Settings remove_keys(const ParameterSpecs& parameters) const;
  /// Returns a validated value for each of `parameters`: the one set here, or else its default.
  Settings resolve_defaults(const ParameterSpecs& parameters) const;

  bool operator==(const Settings&) const = default;

 private:
  Map values_;
};

/// Returns `parameters`, with each default, automatic or not, replaced by the value in
/// `default_settings`, if any.
ParameterSpecs override_defaults(ParameterSpecs parameters, const Settings& default_settings);

/// These set ParameterSpec::automatic_default.
ParameterSpec make_automatic(ParameterSpec parameter, const std::string& automatic_default);
ParameterSpecs make_automatic(ParameterSpecs parameters, const std::string& automatic_default);

constexpr const char* model_default = "the model's";

/// Concatenates the lists, omitting parameters of `second` whose names are already present.
ParameterSpecs operator+(ParameterSpecs first, const ParameterSpecs& second);

}  // namespace earmark
