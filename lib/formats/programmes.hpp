// Parses the programme lists of `sceneswitch`. The filters are not instantiated here.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace earmark {

/// The label of the fallback programme, which applies to every label without its own.
constexpr const char* wildcard_label = "*";

struct Programme {
  std::string label;
  std::string filter;  ///< a gst-launch fragment
  Duration delay{};    ///< the filter's latency that it does not report

  bool operator==(const Programme&) const = default;
};

using Programmes = std::vector<Programme>;

/// Returns a key that is equal for labels that differ only in letter case, in invisible characters,
/// or in the kind and number of their spaces.
std::string make_label_key(std::string_view label);

/// Parses "label: filter; label +2ms: filter". Each of these three functions appends an `identity`
/// programme for `wildcard_label`, unless the list has one. Except within a filter's double quotes,
/// Unicode spaces are read as ASCII spaces, and invisible characters are ignored.
Programmes parse_programmes(std::string_view text);
/// Parses a GLib key file with a group for each label, and the keys `filter` and `delay`.
Programmes parse_programme_key_file(std::string_view text);
Programmes read_programmes(const std::filesystem::path& path);

}  // namespace earmark
