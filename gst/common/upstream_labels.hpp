// The labels of every tier that the elements upstream can give.
#pragma once

#include "common/labelled_stream.hpp"

namespace earmark::gst {

/// Ends the error for a buffer with no class, where a label may be of either tier.
constexpr const char* event_detector_hint = ", or soundeventdetector for a sound event";

/// Labels are compared in any letter case. A class takes precedence over a sound event of its name.
class UpstreamLabels {
 public:
  explicit UpstreamLabels(GstPad* sink_pad)
      : classes_(query_upstream_labels(sink_pad)),
        events_(query_upstream_labels(sink_pad, ResultTier::events)) {}

  /// Splits `label_list` at the commas that are not part of a label upstream.
  std::vector<std::string> split_list(const std::string& label_list) const;
  /// Returns the sound event that `label` names, as upstream spells it, or null.
  std::optional<std::string> find_event_label(const std::string& label) const;
  /// Throws if `label` is unknown, unless no element has answered. The error starts with `subject`.
  void require_label(const std::string& label, const std::string& subject) const;

 private:
  std::vector<std::string> get_all_labels() const;

  std::optional<std::vector<std::string>> classes_;
  std::optional<std::vector<std::string>> events_;
};

}  // namespace earmark::gst
