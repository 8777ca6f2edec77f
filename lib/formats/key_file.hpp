// Parses INI-style configuration files.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace earmark {

struct KeyFileGroup {
  std::string name;
  std::map<std::string, std::string> values;  ///< The keys are case-folded, the values trimmed.
};

/// Parses the UTF-8 `ini_text` of a GLib key file, without interpreting escapes. A comment may also
/// start with ";". Throws if a group has a key twice.
std::vector<KeyFileGroup> parse_key_file(const std::string& ini_text);

}  // namespace earmark
