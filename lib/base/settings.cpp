// Settings as named values, the form that they have in element properties, command options, caps
// and model files. settings_table.hpp converts them to typed structs.
#include "base/settings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace earmark {
namespace {

template <typename T>
const T& get_typed_value(const std::string& name, const SettingValue& value) {
  if (const auto* typed_value = std::get_if<T>(&value)) return *typed_value;
  throw Error("{} cannot be \"{}\"", name, to_string(value));
}

}  // namespace

std::string to_string(const SettingValue& value) {
  return std::visit([](const auto& alternative) { return fmt::format("{}", alternative); }, value);
}

std::string ParameterSpec::describe_default() const {
  return is_automatic() ? automatic_default : to_string(default_value);
}

const Choice& ParameterSpec::find_choice(const std::string& choice_name) const {
  return choices.at(std::ranges::find(choices, choice_name, &Choice::name) - choices.begin());
}

const Choice& ParameterSpec::find_choice(int enum_value) const {
  return choices.at(std::ranges::find(choices, enum_value, &Choice::enum_value) - choices.begin());
}

void ParameterSpec::validate_value(const SettingValue& value) const {
  if (is_text()) {
    const auto& text = get_typed_value<std::string>(name, value);
    if (type == ValueType::text) return;
    const auto items =
        type == ValueType::choice_list ? split_and_trim(text, ',') : std::vector{text};
    for (const auto& item : items) {
      if (std::ranges::count(items, item) > 1) throw Error("{} has {} twice", name, item);
      if (std::ranges::count(choices, item, &Choice::name) > 0) continue;
      std::string choice_names;
      for (const auto& choice : choices)
        choice_names += (choice_names.empty() ? "" : ", ") + choice.name;
      throw Error("{} is \"{}\", but must be one of: {}", name, item, choice_names);
    }
    return;
  }
  const double number = get_typed_value<double>(name, value);
  if (std::isnan(number) || number < min_value || number > max_value) {
    throw Error("{} is {}, but must be from {} to {}{}", name, number, min_value, max_value,
                type == ValueType::seconds ? " seconds" : "");
  }
  if ((type == ValueType::count || type == ValueType::flag) && number != std::floor(number)) {
    throw Error("{} is {}, but must be an integer", name, number);
  }
}

const SettingValue& Settings::get_value(const std::string& name) const {
  const auto match = values_.find(name);
  if (match == values_.end()) throw Error("{} is not set", name);
  return match->second;
}

double Settings::get_number(const std::string& name) const {
  return get_typed_value<double>(name, get_value(name));
}

const std::string& Settings::get_text(const std::string& name) const {
  return get_typed_value<std::string>(name, get_value(name));
}

Settings Settings::merge_defaults(const Settings& default_settings) const {
  Settings merged_settings = *this;
  merged_settings.values_.insert(default_settings.values_.begin(), default_settings.values_.end());
  return merged_settings;
}

Settings Settings::select_keys(const ParameterSpecs& parameters) const {
  Settings selected_settings;
  for (const auto& parameter : parameters) {
    if (has_key(parameter.name))
      selected_settings.set_value(parameter.name, get_value(parameter.name));
  }
  return selected_settings;
}

Settings Settings::remove_keys(const ParameterSpecs& parameters) const {
  Settings remaining_settings = *this;
  for (const auto& parameter : parameters) remaining_settings.values_.erase(parameter.name);
  return remaining_settings;
}

Settings Settings::resolve_defaults(const ParameterSpecs& parameters) const {
  Settings resolved_settings;
  for (const auto& parameter : parameters) {
    const SettingValue& resolved_value =
        has_key(parameter.name) ? get_value(parameter.name) : parameter.default_value;
    parameter.validate_value(resolved_value);
    resolved_settings.set_value(parameter.name, resolved_value);
  }
  return resolved_settings;
}

ParameterSpecs override_defaults(ParameterSpecs parameters, const Settings& default_settings) {
  for (ParameterSpec& parameter : parameters) {
    if (!default_settings.has_key(parameter.name)) continue;
    parameter.default_value = default_settings.get_value(parameter.name);
    parameter.automatic_default.clear();
  }
  return parameters;
}

ParameterSpec make_automatic(ParameterSpec parameter, const std::string& automatic_default) {
  parameter.automatic_default = automatic_default;
  return parameter;
}

ParameterSpecs make_automatic(ParameterSpecs parameters, const std::string& automatic_default) {
  for (ParameterSpec& parameter : parameters) parameter.automatic_default = automatic_default;
  return parameters;
}

ParameterSpecs operator+(ParameterSpecs first, const ParameterSpecs& second) {
  for (const auto& parameter : second) {
    if (std::ranges::count(first, parameter.name, &ParameterSpec::name) == 0) {
      first.push_back(parameter);
    }
  }
  return first;
}

}  // namespace earmark
