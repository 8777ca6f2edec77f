// Writes and reads the serialized events of a stream's sound events (docs/labelled-streams.md).
#include "common/sound_event_stream.hpp"

namespace earmark::gst {
namespace {

bool is_custom_event(GstEvent* event, const char* name) {
  return GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM && gst_event_has_name(event, name);
}

}  // namespace

LabelStructureBuilder make_sound_event_fields(const EventChange& change,
                                              const GstSegment& input_segment) {
  const auto& [start, end, label, confidence] = change.event;
  const PtsRange time_range = PtsRange::from_times(start, end);
  return LabelStructureBuilder(sound_event_name, input_segment, time_range)
      .set_label(label, confidence)
      .set_boolean("active", !change.has_ended)
      .set_running_duration(input_segment, time_range);
}

GstPtr<GstEvent> make_progress_event(const EventProgress& progress,
                                     const GstSegment& input_segment) {
  const PtsRange time_range = PtsRange::from_times(progress.start, progress.end);
  auto event = LabelStructureBuilder(event_progress_name, input_segment, time_range)
                   .set_running_duration(input_segment, time_range)
                   .set_time("max-delay", progress.max_delay)
                   .set_boolean("range-start", progress.is_range_start)
                   .make_event();
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, static_cast<guint>(progress.open_events.size()));
  for (const Segment& open_event : progress.open_events) {
    GValue value = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&value, GST_TYPE_STRUCTURE),
                       make_sound_event_fields({open_event}, input_segment).make_structure());
    gst_value_array_append_and_take_value(&array, &value);
  }
  gst_structure_take_value(gst_event_writable_structure(event.get()), "events", &array);
  return event;
}

std::optional<EventChange> parse_sound_event(GstEvent* event) {
  if (!is_custom_event(event, sound_event_name)) return std::nullopt;
  gboolean is_active = FALSE;
  gst_structure_get_boolean(gst_event_get_structure(event), "active", &is_active);
  return EventChange{parse_label_event(event), is_active == FALSE};
}

std::optional<EventProgress> parse_progress_event(GstEvent* event) {
  if (!is_progress_event(event)) return std::nullopt;
  const GstStructure* fields = gst_event_get_structure(event);
  const Segment scored_range = parse_label_event(event);
  guint64 max_delay = 0;
  gst_structure_get_uint64(fields, "max-delay", &max_delay);
  gboolean is_range_start = FALSE;
  gst_structure_get_boolean(fields, "range-start", &is_range_start);
  EventProgress progress{
      scored_range.start, scored_range.end, {}, to_duration(max_delay), is_range_start != FALSE};
  const GValue* array = gst_structure_get_value(fields, "events");
  for (guint i = 0; array != nullptr && i < gst_value_array_get_size(array); ++i) {
    progress.open_events.push_back(
        parse_label_event(event, gst_value_get_structure(gst_value_array_get_value(array, i))));
  }
  return progress;
}

bool is_progress_event(GstEvent* event) { return is_custom_event(event, event_progress_name); }

bool is_sound_event_report(GstEvent* event) {
  return is_custom_event(event, sound_event_name) || is_progress_event(event);
}

}  // namespace earmark::gst
