// Converts ParameterSpecs and their values to and from GObject properties, whose durations are in
// nanoseconds.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

#include "base/settings.hpp"

namespace earmark::gst {

/// A choice registers the enum type `type_name_prefix`-`name`, with the numbers in
/// Choice::enum_value. `parameter` must outlive the result.
///
/// The default of an automatic parameter's property is a sentinel that means "unset": `auto` for an
/// enum or a string, and -1 for a number, or -1000 if its range has negative values. An unsigned -1
/// is G_MAXUINT or GST_CLOCK_TIME_NONE. An automatic flag is an enum of `false`, `true` and `auto`.
GParamSpec* make_param_spec(const ParameterSpec& parameter, const std::string& name,
                            const std::string& type_name_prefix);

/// Returns null if `value` is the property's default or a null string: the setting is then to be
/// unset. Throws for a number between the sentinel and the parameter's range.
std::optional<SettingValue> read_property(const ParameterSpec& parameter, const GValue* value);
/// Writes the property's default if `value` is null.
void write_property(const ParameterSpec& parameter, const std::optional<SettingValue>& value,
                    GValue* destination);

}  // namespace earmark::gst
