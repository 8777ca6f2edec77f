// Writes a stream's segments in a label format.
#include "formats/labels/label_writer.hpp"

#include <utility>

namespace earmark {

std::string LabelWriter::format_segment_start(Segment segment, const std::string& gap_label) {
  is_live_ = true;
  if (is_start_written_ || !gap_filler_.has_row(segment)) return {};
  const auto gap = gap_filler_.fill_gap_before(segment, gap_label);
  const std::string gap_text = gap ? format_row(*gap) : "";
  segment.start = gap_filler_.get_row_start(segment);
  is_start_written_ = true;
  return gap_text + format_->format_segment_start(segment);
}

std::string LabelWriter::format_segment(const Segment& segment, const std::string& gap_label) {
  std::string text;
  for (const Segment& row : gap_filler_.make_rows(segment, gap_label)) text += format_row(row);
  return text;
}

std::string LabelWriter::format_row(const Segment& row) {
  const bool needs_start = is_live_ && !std::exchange(is_start_written_, false);
  const std::string start_text = needs_start ? format_->format_segment_start(row) : "";
  return start_text + format_->format_segment(row);
}

}  // namespace earmark
