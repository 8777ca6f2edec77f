// Validates the property values in a gst-launch description.
#pragma once

#include <string>

namespace earmark::gst {

/// Throws if a value is unparsable or out of its property's range, or the property is read-only.
/// gst_parse_launch() ignores an out-of-range value, with only a warning from GLib. Other errors,
/// such as unknown elements and properties, are left to it.
void validate_filter_properties(const std::string& description);

}  // namespace earmark::gst
