// Parses the rules of `audioalarm` and `earmark monitor`.
#include "formats/alarm_rules.hpp"

#include <map>

#include "base/error.hpp"
#include "base/label_names.hpp"
#include "base/text.hpp"
#include "formats/programmes.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

constexpr std::size_t max_rule_count = 100;
constexpr std::string_view negation_prefix = "no-";

AlarmRule parse_rule(const std::string& text) {
  using Type = AlarmRule::Type;
  static const std::map<std::string, Type> signal_rule_types{
      {"silent-channel", Type::silent_channel},
      {"out-of-phase", Type::out_of_phase},
      {"clipping", Type::clipping},
      {"input-timeout", Type::input_timeout}};
  const std::size_t colon_index = text.find(':');
  const std::string name = trim_whitespace(text.substr(0, colon_index));
  const std::string key = make_label_key(name);
  if (colon_index == std::string::npos || key.empty() || key == negation_prefix)
    throw Error("expected RULE:SECONDS, such as silence:10");
  const Duration threshold = parse_time(trim_whitespace(text.substr(colon_index + 1)));
  if (threshold == Duration{} &&
      (signal_rule_types.contains(key) || key.starts_with(negation_prefix)))
    throw Error("the duration must be greater than 0");
  if (const auto entry = signal_rule_types.find(key); entry != signal_rule_types.end())
    return {key, entry->second, "", threshold};
  if (key.starts_with(negation_prefix))
    return {name, Type::no_label, key.substr(negation_prefix.size()), threshold};
  return {name, Type::label, key, threshold};
}

}  // namespace

bool AlarmRule::matches_label(std::string_view label_key) const {
  const bool has_label =
      label_key == label || (label == speech_label && label_key == speech_over_music_label);
  return has_label == (type == Type::label);
}

std::vector<AlarmRule> parse_alarm_rules(std::string_view text) {
  std::vector<AlarmRule> rules;
  for (const std::string& item : split_and_trim(text, ',')) {
    if (item.empty()) continue;
    if (rules.size() == max_rule_count)
      throw Error("there are more than {} alarm rules", max_rule_count);
    try {
      rules.push_back(parse_rule(item));
    } catch (const Error& error) {
      throw Error("alarm rule {:?}: {}", item, error.what());
    }
    const auto equals_new_rule = [&](const AlarmRule& rule) {
      return rule.type == rules.back().type && rule.label == rules.back().label;
    };
    if (std::ranges::count_if(rules, equals_new_rule) > 1)
      throw Error("alarm rule {:?} is given twice", rules.back().name);
  }
  return rules;
}

}  // namespace earmark
