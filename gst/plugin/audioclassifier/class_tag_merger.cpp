// Merges audioclassifier's tags with those from upstream.
#include "plugin/audioclassifier/class_tag_merger.hpp"

namespace earmark::gst {
namespace {

/// Returns the value of the tag `name` in the first of `tag_lists` that has it, or "".
std::string find_tag_text(const char* name, std::initializer_list<const GstTagList*> tag_lists) {
  for (const GstTagList* tags : tag_lists) {
    if (char* text = nullptr; gst_tag_list_get_string(tags, name, &text))
      return adopt_ref(text).get();
  }
  return "";
}

}  // namespace

std::vector<GstPtr<GstEvent>> ClassTagMerger::merge_upstream_tags(GstPtr<GstEvent> upstream_event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(upstream_event.get(), &tags);
  const bool is_global = gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_GLOBAL;
  (is_global ? global_tags_ : stream_tags_).reset(gst_tag_list_ref(tags));
  const bool needs_stream_event = has_used_template_ || (!is_global && !label_.name.empty());
  std::vector<GstPtr<GstEvent>> events;
  if (is_global || !needs_stream_event) events.push_back(std::move(upstream_event));
  if (needs_stream_event) events.push_back(adopt_ref(gst_event_new_tag(make_stream_tags())));
  return events;
}

GstPtr<GstEvent> ClassTagMerger::update_label(std::string_view label, double confidence,
                                              const TitleTemplate& title_template) {
  if (label == label_.name && (label.empty() || title_template == title_template_)) return nullptr;
  label_ = {std::string(label), confidence};
  title_template_ = title_template;
  if (title_template != TitleTemplate()) has_used_template_ = true;
  return adopt_ref(gst_event_new_tag(make_stream_tags()));
}

std::string ClassTagMerger::make_title() const {
  const std::string upstream_title =
      find_tag_text(GST_TAG_TITLE, {stream_tags_.get(), global_tags_.get()});
  const std::string title =
      label_.name.empty() ? "" : title_template_.format_title(upstream_title, label_.name);
  return title.empty() ? upstream_title : title;
}

GstTagList* ClassTagMerger::make_stream_tags() const {
  GstTagList* tags = gst_tag_list_copy(stream_tags_.get());
  // GStreamer does not allow a tag with empty text.
  if (const std::string title = has_used_template_ ? make_title() : ""; !title.empty())
    gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_TITLE, title.c_str(), nullptr);
  if (label_.name.empty()) return tags;
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, class_tag_name, label_.name.c_str(),
                   confidence_tag_name, label_.confidence, nullptr);
  return tags;
}

// Muxers keep only the first comment in each scope. Upstream's comment is in at most one scope, so
// the new comment is sent in both.
std::array<GstPtr<GstEvent>, 2> ClassTagMerger::append_comment(const std::string& text) const {
  const std::string upstream_comment =
      find_tag_text(GST_TAG_COMMENT, {global_tags_.get(), stream_tags_.get()});
  const std::string comment =
      upstream_comment.empty() ? text : fmt::format("{}\n{}", upstream_comment, text);
  const auto make_comment_event = [&](GstTagList* tags, GstTagScope scope) {
    gst_tag_list_set_scope(tags, scope);
    gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_COMMENT, comment.c_str(), nullptr);
    return adopt_ref(gst_event_new_tag(tags));
  };
  return {make_comment_event(make_stream_tags(), GST_TAG_SCOPE_STREAM),
          make_comment_event(gst_tag_list_copy(global_tags_.get()), GST_TAG_SCOPE_GLOBAL)};
}

}  // namespace earmark::gst
