// The parser of each label format, for read_labels(). An error in a line starts with "line N: ".
#pragma once

#include <string_view>
#include <vector>

#include "segmentation/result_tier.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

struct NumberedSegment : Segment {
  std::size_t line_number = 0;
};

using NumberedSegments = std::vector<NumberedSegment>;

/// CSV, with any of the usual separators. If `detect_audacity` is true, three tab-separated columns
/// with no header are Audacity's labels, in which quotes and apostrophes are literal.
NumberedSegments parse_table(std::string_view text, bool detect_audacity);
/// The SPEAKER lines, and the parts of the NON-SPEECH lines that no SPEAKER line overlaps. For
/// events, each line is whole.
NumberedSegments parse_rttm(std::string_view text, ResultTier tier);
/// The labelled intervals of the tier `tier_name`, which may be empty if only one tier has any.
/// For events, an empty name also selects all the tiers of a file that Earmark wrote.
NumberedSegments parse_text_grid(std::string_view text, const std::string& tier_name,
                                 ResultTier tier);

}  // namespace earmark
