// Generates help text, the manual page and shell completion from the registered subcommands.
#pragma once

#include "tool/subcommand.hpp"

namespace earmark::tool {

constexpr const char* program_description = "Tells what audio holds, and when.";

/// The help text, followed by the default value and the choices.
std::string format_option_help(const ParameterSpec& parameter);
/// The placeholder for the option's value, such as SECONDS. Empty for a flag.
std::string get_value_name(const ParameterSpec& parameter);

/// Text that is not a number is returned as it is, for validation to reject.
SettingValue parse_option_value(const ParameterSpec& parameter, const std::string& text);

std::string format_manual_page();
std::string format_bash_completion();

}  // namespace earmark::tool
