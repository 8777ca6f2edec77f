// Parses NIST's RTTM. rttm.cpp lists the fields.
#include <algorithm>
#include <iterator>
#include <sstream>

#include "base/label_names.hpp"
#include "base/text.hpp"
#include "formats/labels/label_parsers.hpp"
#include "formats/labels/line_parsing.hpp"
#include "formats/labels/rttm.hpp"
#include "segmentation/overlay.hpp"

namespace earmark {
namespace {

/// Uses `name` only if it is a variant of the subtype, such as "music-2": other programs write a
/// speaker in that field.
std::string get_non_speech_label(const std::string& subtype_field, const std::string& name) {
  const std::string subtype = get_non_speech_subtype(subtype_field);
  if (subtype.empty()) return non_speech_label;
  return get_non_speech_subtype(name) == subtype ? name : subtype;
}

/// Returns `turns`, followed by the parts of `non_speech` that no turn overlaps.
NumberedSegments merge_non_speech(NumberedSegments turns, const NumberedSegments& non_speech) {
  std::vector<Segment> sorted_turns(turns.begin(), turns.end());
  std::erase_if(sorted_turns, [](const Segment& turn) { return turn.end == turn.start; });
  std::ranges::sort(sorted_turns, {}, &Segment::end);
  for (const NumberedSegment& segment : non_speech) {
    for (const Segment& part :
         overlay_segments({{segment.start, segment.end, ""}}, "", sorted_turns)) {
      if (part.label.empty())
        turns.push_back({{part.start, part.end, segment.label}, segment.line_number});
    }
  }
  return turns;
}

}  // namespace

NumberedSegments parse_rttm(std::string_view text, ResultTier tier) {
  NumberedSegments turns;
  NumberedSegments non_speech;
  std::string recording_name;
  for_each_line(text, [&](const std::string& line, std::size_t line_number) {
    std::istringstream stream(line);
    const Fields fields{std::istream_iterator<std::string>(stream), {}};
    const std::string type = fields.empty() ? "" : casefold_text(fields[0]);
    if (type != "speaker" && type != "non-speech") return;
    if (fields.size() < 8) throw Error("row has {} fields, expected at least 8", fields.size());
    require_same_recording(recording_name, fields[1]);
    const Duration start = parse_time_field(fields[3]);
    const Duration end = start + parse_time_field(fields[4]);
    if (type == "speaker") {
      turns.push_back({{start, end, fields[7]}, line_number});
    } else if (tier == ResultTier::events) {
      turns.push_back({{start, end, fields[fields[7] == "<NA>" ? 6 : 7]}, line_number});
    } else {
      non_speech.push_back({{start, end, get_non_speech_label(fields[6], fields[7])}, line_number});
    }
  });
  return merge_non_speech(std::move(turns), non_speech);
}

}  // namespace earmark
