// Accumulates the segments of one stream, for its `audio-summary` message and its GstToc.
#pragma once

#include <map>

#include "common/label_structure_builder.hpp"

namespace earmark::gst {

/// The fraction of a stream's time that each label has.
class StreamSummary {
 public:
  /// `time_range` has timestamps in `input_segment`.
  void add_segment(const std::string& label, PtsRange time_range, const GstSegment& input_segment);
  bool is_empty() const { return label_durations_.empty(); }
  /// The fields of `audio-summary`. Its times start at the first segment.
  LabelStructureBuilder make_fields() const;
  /// For example, "music 40%, speech 60%".
  std::string format_text() const;

 private:
  float get_fraction(GstClockTime label_duration) const;

  std::map<std::string, GstClockTime> label_durations_;
  GstClockTime labelled_duration_ = 0;
  GstSegment first_input_segment_{};
  GstSegment last_input_segment_{};
  GstClockTime last_end_ = 0;
  PtsRange total_range_;  ///< in first_input_segment_; it includes gaps
};

/// Collects segments as the chapters of a GstToc.
class ChapterList {
 public:
  explicit ChapterList(GstElement* element) : element_(element) {}

  /// Calls post_toc() when the list reaches its limit.
  void add_chapter(const std::string& label, PtsRange time_range, const GstSegment& input_segment);
  /// Posts a TOC message with the chapters, if there are any, and clears the list.
  void post_toc();
  void clear() { chapters_.clear(); }

 private:
  struct Chapter {
    std::string title;
    PtsRange stream_time_range;
  };

  GstElement* element_;
  std::vector<Chapter> chapters_;
};

}  // namespace earmark::gst
