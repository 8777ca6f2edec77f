// Writes a stream's sound events in a label format.
#pragma once

#include <map>

#include "formats/labels/label_format.hpp"
#include "segmentation/event_tracker.hpp"

namespace earmark {

/// Each function returns the next text of the file. Rows are in the order of their starts, unless
/// the output is live. A format that cannot hold overlaps gets a row for each combination of
/// events, such as "applause + laughter".
class EventWriter {
 public:
  static constexpr const char* gap_label = "no-event";  ///< for a format that cannot hold gaps

  /// `origin.offset` is added to every time. If `is_live`, and the format allows any order, each
  /// start is announced and each event is written as soon as it is known.
  EventWriter(const LabelFormatFactory& factory, const std::string& recording_name,
              const TimeOrigin& origin, bool is_live);

  std::string format_header() { return format_->format_header(); }
  /// Takes the changes in the order in which an EventTracker gives them.
  std::string format_change(const EventChange& change);
  /// The recording lasts from `start` to `end`. Every event must have ended.
  std::string format_footer(Duration start, Duration end);

 private:
  using RowKey = std::pair<Duration, std::string>;  ///< the start and the label

  Duration to_row_time(Duration time) const;
  /// Formats the ended events that start before every open one.
  std::string format_ordered_rows();

  std::unique_ptr<LabelFormat> format_;
  RowLayout layout_;
  Duration time_offset_;
  bool writes_immediately_;
  std::map<std::string, Duration> open_starts_;  ///< by label
  std::multimap<RowKey, Segment> pending_rows_;
};

}  // namespace earmark
