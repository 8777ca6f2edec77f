// Writes a stream's segments in a label format.
#pragma once

#include "formats/labels/label_format.hpp"
#include "segmentation/gap_filler.hpp"

namespace earmark {

/// Each function returns the next text of the file.
class LabelWriter {
 public:
  /// `origin.offset` is added to every time. The file covers the time from `start` or, if that is
  /// null, from the first segment.
  LabelWriter(std::unique_ptr<LabelFormat> format, const TimeOrigin& origin,
              std::optional<Duration> start)
      : format_(std::move(format)), gap_filler_(start, origin.offset) {
    if (origin.zero_unix_time) format_->add_date_field(origin.zero_unix_time);
  }

  std::string format_header() { return format_->format_header(); }
  /// For live output: announces the open segment, after the row for any gap before it. Returns
  /// nothing if it is announced already, or is still empty. From the first call on, each row is
  /// announced exactly once, by format_segment() if need be.
  std::string format_segment_start(Segment segment, const std::string& gap_label);
  /// A gap between the previous segment and `segment` is written as a row with `gap_label`.
  std::string format_segment(const Segment& segment, const std::string& gap_label);
  std::string format_footer() { return format_->format_footer(); }

 private:
  /// Returns `row`, after its start if that is due.
  std::string format_row(const Segment& row);

  std::unique_ptr<LabelFormat> format_;
  GapFiller gap_filler_;
  bool is_live_ = false;
  bool is_start_written_ = false;  ///< of the next row
};

}  // namespace earmark
