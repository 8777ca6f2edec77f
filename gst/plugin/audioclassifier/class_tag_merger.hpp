// Merges audioclassifier's tags with those from upstream.
#pragma once

#include <array>
#include <vector>

#include "common/gst_ptr.hpp"
#include "common/labelled_stream.hpp"
#include "plugin/audioclassifier/title_template.hpp"

namespace earmark::gst {

/// A tag event replaces the previous one of its scope, so each event must hold both upstream's
/// latest tags and the class tags. The formatted title is a stream tag, like the class tags.
class ClassTagMerger {
 public:
  /// Stores the tags of `upstream_event`, and returns the events to push instead of it.
  std::vector<GstPtr<GstEvent>> merge_upstream_tags(GstPtr<GstEvent> upstream_event);
  /// Returns a tag event, or null if `label` and `title_template` are unchanged. An empty `label`
  /// gives no class tags, and upstream's title.
  GstPtr<GstEvent> update_label(std::string_view label, double confidence,
                                const TitleTemplate& title_template);
  /// Returns a stream tag event and a global one, with `text` appended to the comment tag.
  std::array<GstPtr<GstEvent>, 2> append_comment(const std::string& text) const;

 private:
  /// The caller owns the result.
  GstTagList* make_stream_tags() const;
  std::string make_title() const;

  GstPtr<GstTagList> stream_tags_{gst_tag_list_new_empty()};
  GstPtr<GstTagList> global_tags_{gst_tag_list_new_empty()};
  Label label_;
  TitleTemplate title_template_;
  /// Stays true after the template is cleared. Many consumers keep a title until they get another,
  /// so upstream's global title must then replace the formatted one in the stream scope.
  bool has_used_template_ = false;
};

}  // namespace earmark::gst
