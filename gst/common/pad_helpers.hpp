// Small queries on pads, elements and caps events.
#pragma once

#include <optional>

#include "common/gst_ptr.hpp"
#include "common/pts_range.hpp"

namespace earmark::gst {

/// The result is owned by `event`.
inline GstCaps* parse_event_caps(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  return caps;
}

/// Returns null unless `event` is a TAG event, which then owns the result.
inline const GstTagList* get_event_tags(GstEvent* event) {
  GstTagList* tags = nullptr;
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) gst_event_parse_tag(event, &tags);
  return tags;
}

inline bool is_current_caps(GstPad* pad, GstCaps* caps) {
  const auto current_caps = adopt_ref(gst_pad_get_current_caps(pad));
  return current_caps && gst_caps_is_equal(current_caps.get(), caps);
}

inline bool is_custom_query(GstQuery* query, const char* name) {
  return GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && gst_query_get_structure(query) != nullptr &&
         gst_structure_has_name(gst_query_get_structure(query), name);
}

inline bool is_peer_seekable(GstPad* pad, GstFormat format) {
  const auto query = adopt_ref(gst_query_new_seeking(format));
  gboolean is_seekable = FALSE;
  if (gst_pad_peer_query(pad, query.get()))
    gst_query_parse_seeking(query.get(), nullptr, &is_seekable, nullptr, nullptr);
  return is_seekable;
}

/// Returns the minimum latency upstream of `sink_pad`, or null unless upstream is live.
inline std::optional<Duration> query_live_latency(GstPad* sink_pad) {
  const auto query = adopt_ref(gst_query_new_latency());
  gboolean is_live = FALSE;
  GstClockTime min_latency = 0;
  if (gst_pad_peer_query(sink_pad, query.get()))
    gst_query_parse_latency(query.get(), &is_live, &min_latency, nullptr);
  return is_live ? std::optional(to_duration(min_latency)) : std::nullopt;
}

/// Adds `latency` to the result of an answered LATENCY query.
inline void add_latency(GstQuery* query, GstClockTime latency) {
  gboolean is_live = FALSE;
  GstClockTime min_latency = 0;
  GstClockTime max_latency = 0;
  gst_query_parse_latency(query, &is_live, &min_latency, &max_latency);
  gst_query_set_latency(query, is_live, min_latency + latency,
                        GST_CLOCK_TIME_IS_VALID(max_latency) ? max_latency + latency : max_latency);
}

inline bool is_playing(GstElement* element) {
  GST_OBJECT_LOCK(element);
  const GstState state = GST_STATE(element);
  GST_OBJECT_UNLOCK(element);
  return state == GST_STATE_PLAYING;
}

/// Returns the running time by the pipeline's clock, or null unless `element` is playing.
inline std::optional<Duration> get_clock_running_time(GstElement* element) {
  return is_playing(element) ? to_optional_duration(gst_element_get_current_running_time(element))
                             : std::nullopt;
}

/// Returns the outermost bin that contains `element`, or `element` if it has no parent.
inline GstPtr<GstElement> find_pipeline(GstElement* element) {
  auto ancestor = adopt_ref(GST_ELEMENT(gst_object_ref(element)));
  while (GstObject* parent = gst_element_get_parent(ancestor.get()))
    ancestor.reset(GST_ELEMENT(parent));
  return ancestor;
}

/// Whether the application has asked for PLAYING, even if the pipeline is still prerolling.
inline bool is_pipeline_set_to_play(GstElement* element) {
  const auto pipeline = find_pipeline(element);
  GST_OBJECT_LOCK(pipeline.get());
  const GstState target_state = GST_STATE_TARGET(pipeline.get());
  GST_OBJECT_UNLOCK(pipeline.get());
  return target_state == GST_STATE_PLAYING;
}

}  // namespace earmark::gst
