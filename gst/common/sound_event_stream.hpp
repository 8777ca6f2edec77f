// Writes and reads the serialized events of a stream's sound events (docs/labelled-streams.md).
#pragma once

#include "common/label_structure_builder.hpp"
#include "segmentation/event_progress.hpp"
#include "segmentation/event_tracker.hpp"

namespace earmark::gst {

constexpr const char* sound_event_name = "sound-event";
constexpr const char* event_progress_name = "sound-event-progress";

// The arguments of these two are in buffer timestamps.

/// The fields of the message and of the event `sound-event`.
LabelStructureBuilder make_sound_event_fields(const EventChange& change,
                                              const GstSegment& input_segment);
GstPtr<GstEvent> make_progress_event(const EventProgress& progress,
                                     const GstSegment& input_segment);

// These two return null for any other event. Their results are in running time.

std::optional<EventChange> parse_sound_event(GstEvent* event);
std::optional<EventProgress> parse_progress_event(GstEvent* event);

bool is_progress_event(GstEvent* event);
/// Whether `event` is `sound-event` or `sound-event-progress`.
bool is_sound_event_report(GstEvent* event);

}  // namespace earmark::gst
