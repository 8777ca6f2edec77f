// Resolves the labels of a search to their tiers.
#pragma once

#include <set>

#include "tool/index/index_file.hpp"

namespace earmark::tool {

/// A label that is a class of the index selects that class, and any other selects sound events. So
/// events never change the results for a class. Labels are compared case-insensitively.
class LabelQuery {
 public:
  /// `label_list` has commas between its labels. If it is null, the query selects the segments of
  /// every class, or with `selects_only_events` every event.
  LabelQuery(IndexFile& index_file, const std::optional<std::string>& label_list,
             bool selects_only_events);

  bool selects_classes() const { return selects_classes_; }
  /// Whether the user asked for anything that can only be a sound event.
  bool selects_events() const { return selects_events_; }
  /// Whether `label_list` has `label`.
  bool has_label(const std::string& label) const;
  bool is_class_selected(const std::string& label, bool is_detail) const;
  bool is_event_selected(const std::string& label) const;

 private:
  const std::string& get_key(const std::string& label) const;

  bool selects_classes_;
  bool selects_events_;
  std::set<std::string> keys_;  ///< the case-folded labels; empty without `label_list`
  std::set<std::string> event_keys_;
  mutable std::map<std::string, std::string> key_cache_;  ///< by label
};

}  // namespace earmark::tool
