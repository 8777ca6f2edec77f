// Parses the rules of `audioalarm` and `earmark monitor`.
#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"
#include "segmentation/result_tier.hpp"

namespace earmark {

constexpr const char* default_alarm_rules = "silence:30,input-timeout:30";

struct AlarmRule {
  enum class Type { label, no_label, silent_channel, out_of_phase, clipping, input_timeout };

  std::string name;  ///< such as "no-speech"; a label keeps the user's letter case
  Type type = Type::label;
  std::string label;  ///< for Type::label and Type::no_label, as a key from make_label_key()
  Duration threshold{};
  ResultTier tier = ResultTier::classes;  ///< of `label`, which the parser does not know

  bool uses_label() const { return !label.empty(); }
  bool uses_tier(ResultTier label_tier) const { return uses_label() && tier == label_tier; }
  /// Whether audio with the label `label_key` meets the condition. Requires uses_label().
  bool matches_label(std::string_view label_key) const;
};

/// Parses "RULE:SECONDS,RULE:SECONDS", which may be empty. Throws if a rule is invalid or repeated.
std::vector<AlarmRule> parse_alarm_rules(std::string_view text);

}  // namespace earmark
