// Divides an input's decoded audio at the boundaries of its sound events, as it is read.
#pragma once

#include "engine/event_engine.hpp"
#include "tool/input/segment_splitter.hpp"

namespace earmark::tool {

/// The audio to select: every event of `event_engine`, and some segments of `class_engine`.
struct EventSelection {
  EventEngine& event_engine;
  Duration padding;           ///< before and after each event
  LabelEngine* class_engine;  ///< may be null
  std::vector<std::string> class_labels;
};

/// Each sample goes to exactly one segment, and a gap's audio is digital silence. Selected ranges
/// that overlap or touch are one segment, and the audio between them has an empty label. A
/// segment's label is its first range's in begin_segment(), and all of them, with "+" between, in
/// end_segment().
void split_at_events(InputPass& pass, const EventSelection& selection, SegmentSink& sink);

}  // namespace earmark::tool
