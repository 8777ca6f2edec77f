// Converts a SettingValue to and from JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <variant>

#include "base/settings.hpp"

template <>
struct nlohmann::adl_serializer<earmark::SettingValue> {
  static void to_json(json& value, const earmark::SettingValue& setting) {
    std::visit([&](const auto& alternative) { value = alternative; }, setting);
  }
  static earmark::SettingValue from_json(const json& value) {
    return value.is_string() ? earmark::SettingValue(value.get<std::string>())
                             : value.get<double>();
  }
};
