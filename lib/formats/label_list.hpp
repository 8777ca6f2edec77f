// Splits and joins lists of labels. A label of a user's model may itself contain commas.
#pragma once

#include <functional>
#include <optional>

#include "formats/programmes.hpp"

namespace earmark {

/// Splits `label_list` at commas, and trims each label. From left to right, the longest run of
/// parts whose make_label_key() satisfies `is_known_key` is one label. Returns at least one label.
std::vector<std::string> split_label_list(
    std::string_view label_list, const std::function<bool(const std::string&)>& is_known_key);
std::vector<std::string> split_label_list(std::string_view label_list,
                                          const std::vector<std::string>& known_labels);

/// The inverse of split_label_list().
std::string join_label_list(const std::vector<std::string>& labels);

/// Returns the index in `labels` of the one with the make_label_key() of `name`, or null.
std::optional<std::size_t> find_label_by_key(const std::vector<std::string>& labels,
                                             std::string_view name);

}  // namespace earmark
