// Reads label files in the common dialects of CSV, Audacity's labels, RTTM and TextGrid.
#include "formats/labels/label_reader.hpp"

#include <glib.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/labels/label_parsers.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

std::string get_casefolded_extension(const std::filesystem::path& path) {
  return casefold_text(path.extension().string());
}

std::vector<Segment> sort_and_validate_segments(NumberedSegments segments, ResultTier tier) {
  // Separately rounded times, such as RTTM's starts and durations, may overlap by this much.
  constexpr std::chrono::milliseconds overlap_tolerance{11};
  for (const auto& segment : segments) {
    if (segment.end < segment.start) {
      throw Error("line {}: the end, {}, is before the start, {}", segment.line_number,
                  format_seconds(segment.end), format_seconds(segment.start));
    }
  }
  std::erase_if(segments, [](const auto& segment) {
    return segment.label.empty() || segment.end == segment.start;
  });
  std::ranges::stable_sort(segments, {}, &Segment::start);
  if (tier == ResultTier::events) return {segments.begin(), segments.end()};
  if (segments.empty()) throw Error("has no segment with a label and a non-zero duration");
  for (std::size_t i = 1; i < segments.size(); ++i) {
    if (segments[i].start + overlap_tolerance < segments[i - 1].end) {
      throw Error("line {}: {} starts at {}, before {} of line {} ends at {}",
                  segments[i].line_number, segments[i].label, format_seconds(segments[i].start),
                  segments[i - 1].label, segments[i - 1].line_number,
                  format_seconds(segments[i - 1].end));
    }
    segments[i - 1].end = std::min(segments[i - 1].end, segments[i].start);
  }
  return {segments.begin(), segments.end()};
}

}  // namespace

bool is_label_file(const std::filesystem::path& path) {
  constexpr std::array extensions{".csv", ".tsv", ".txt", ".rttm", ".textgrid"};
  return std::ranges::count(extensions, get_casefolded_extension(path)) > 0;
}

std::vector<Segment> read_labels(const std::filesystem::path& path, const std::string& tier_name,
                                 ResultTier tier) {
  try {
    const std::string text = decode_text(read_file(path, max_label_file_bytes));
    const std::string extension = get_casefolded_extension(path);
    return sort_and_validate_segments(extension == ".rttm" ? parse_rttm(text, tier)
                                      : extension == ".textgrid"
                                          ? parse_text_grid(text, tier_name, tier)
                                          : parse_table(text, extension == ".txt"),
                                      tier);
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

}  // namespace earmark
