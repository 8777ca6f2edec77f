// The labels of every tier that the elements upstream can give.
#include "common/upstream_labels.hpp"

#include "formats/label_list.hpp"

namespace earmark::gst {

std::vector<std::string> UpstreamLabels::split_list(const std::string& label_list) const {
  return split_label_list(label_list, get_all_labels());
}

std::optional<std::string> UpstreamLabels::find_event_label(const std::string& label) const {
  const std::string key = make_label_key(label);
  if (!events_ || (classes_ && std::ranges::count(*classes_, key, make_label_key) > 0))
    return std::nullopt;
  const auto event_label = std::ranges::find(*events_, key, make_label_key);
  return event_label != events_->end() ? std::optional(*event_label) : std::nullopt;
}

void UpstreamLabels::require_label(const std::string& label, const std::string& subject) const {
  if (!classes_ && !events_) return;
  require_upstream_label(get_all_labels(), label, subject);
}

std::vector<std::string> UpstreamLabels::get_all_labels() const {
  std::vector<std::string> labels = classes_.value_or(std::vector<std::string>());
  if (events_) labels.insert(labels.end(), events_->begin(), events_->end());
  return labels;
}

}  // namespace earmark::gst
